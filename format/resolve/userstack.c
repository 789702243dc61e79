#include "format/resolve/userstack.h"

#include "format/base/cursor.h"
#include "format/resolve/route.h"

/* How far into JIT code the frame pointer may have been pushed, but not set yet. */
#define PUSH_MAX_OFFSET 16

static struct mapper mapper_of(const struct walker *walker, const struct mapping *mapping)
{
	return (struct mapper){ walker->walk->pid, mapping->start, mapping->end };
}

static inline const struct mapping *find_mapping(struct walker *walker, uint64_t address)
{
	const struct mapping *recent = walker->recent;

	if (!recent || address < recent->start || address >= recent->end)
		walker->recent = space_find(walker->walk->space, address);
	return walker->recent;
}

static const struct site *new_site(struct walker *walker, const struct mapping *mapping,
				   uint64_t offset, bool is_return)
{
	const struct mapper mapper = mapper_of(walker, mapping);
	struct binary *binary = mapping->binary;

	if (binary->loaded)
		return content_add_site(&binary->content, offset, is_return, &mapper);
	walker_want(walker, binary, mapper);
	if (!walker->walk->awaited)
		walker->walk->awaited = binary;
	return site_create(&walker->scratch, walker_module(walker, binary), offset, is_return,
			   NULL);
}

/* NULL if no code is mapped there. */
static inline const struct site *mapped_site(struct walker *walker, uint64_t address,
					     bool is_return)
{
	const struct mapping *mapping = find_mapping(walker, address - is_return);
	struct walk *walk = walker->walk;

	if (unlikely(!mapping))
		return NULL;
	walk->contested |= mapping->contested;
	if (!mapping->binary)
		return jit_site(walk->jit, address, is_return, walk->time, &walker->scratch);

	const uint64_t offset = address - mapping->start + mapping->offset;
	const struct site *site =
		site_table_find(&mapping->binary->content.sites, offset, is_return);

	return likely(site) ? site : new_site(walker, mapping, offset, is_return);
}

const struct site *user_leaf(struct walker *walker, uint64_t address)
{
	const struct site *site = mapped_site(walker, address, false);

	return site ? site : walker_unknown_site(walker, address, false);
}

/* An address outside all mappings is garbage, unless some of them are not known. */
static const struct site *add_caller(struct walker *walker, uint64_t address, bool is_return)
{
	const struct site *site = mapped_site(walker, address, is_return);

	if (unlikely(!site)) {
		if (walker->walk->complete)
			return NULL;
		site = walker_unknown_site(walker, address, is_return);
	}
	/* A handler returns to the start of the signal trampoline, which never called it. */
	if (unlikely(site->way == WAY_RULE && site->rule->signal)) {
		const struct site *start = mapped_site(walker, address, false);

		site = start && start->way == WAY_RULE ? start : site;
	}
	vec_push(&walker->sites, site);
	return site;
}

/* Unwinding. */

/* Whether an instruction that ends at @address, or up to @reach before, calls @callee's function.
 */
static bool is_call_of(struct walker *walker, uint64_t address, size_t reach,
		       const struct site *callee)
{
	const struct mapping *mapping = find_mapping(walker, address - 1);
	struct binary *binary = mapping ? mapping->binary : NULL;

	if (!binary || &binary->content.module != callee->frame.module || !binary->loaded)
		return false;

	const struct mapper mapper = mapper_of(walker, mapping);

	return route_is_call(&binary->content, address - mapping->start + mapping->offset, reach,
			     callee, &mapper);
}

bool user_returned_from(struct walker *walker, uint64_t landing, const struct site *callee)
{
	const struct frame *caller = &user_leaf(walker, landing)->frame;

	if (!caller->symbol || !callee->frame.symbol || caller->offset == caller->symbol->start)
		return false;
	return is_call_of(walker, landing,
			  MIN(ROUTE_MAX_REACH, caller->offset - caller->symbol->start - 1), callee);
}

/* Takes the word where a call leaves its return address only if the code there made that call. */
static bool follow_proven_call(struct walker *walker, struct unwinder *unwinder,
			       const struct site *site)
{
	struct unwinder caller = *unwinder;

	if (unwinder_follow_call(&caller) || !is_call_of(walker, unwinder_pc(&caller), 0, site))
		return false;
	*unwinder = caller;
	return true;
}

static enum stack_cut step(struct walker *walker, struct unwinder *unwinder,
			   const struct site *site)
{
	switch (site->way) {
	case WAY_RULE:
		return unwinder_follow_rule(unwinder, site->rule);
	case WAY_FRAME_POINTER:
		if (site->frame.symbol &&
		    site->frame.offset - site->frame.symbol->start <= PUSH_MAX_OFFSET)
			unwinder_finish_prologue(unwinder);
		return unwinder_follow_frame_pointer(unwinder);
	case WAY_CALL:
		return unwinder_follow_call(unwinder);
	case WAY_DOUBTFUL:
		if (follow_proven_call(walker, unwinder, site))
			return CUT_NONE;
		/* A JIT runtime's built-in routines work in the frames of its compiled code. */
		return walker->walk->jit ? unwinder_follow_frame_pointer(unwinder) : CUT_NO_RULE;
	default:
		return CUT_NO_BINARY;
	}
}

static inline void note_stack_pointer(struct walker *walker, const struct unwinder *unwinder)
{
	if (unlikely(walker->walk->raw.script.size))
		vec_push(&walker->stack_pointers, unwinder->registers[unwinder->arch->sp]);
}

enum stack_cut user_stack_unwind(struct walker *walker, struct unwinder *unwinder)
{
	const struct site *site = user_leaf(walker, unwinder_pc(unwinder));

	vec_push(&walker->sites, site);
	note_stack_pointer(walker, unwinder);
	while (site->way != WAY_OUTERMOST) {
		const enum way way = site->way;
		enum stack_cut cut = walker->sites.count < STACK_MAX_DEPTH ?
					     step(walker, unwinder, site) :
					     CUT_DEPTH;

		if (cut)
			return cut;
		/* Zeroes are how a stack without frame information for its root ends. */
		if (!unwinder_pc(unwinder) && way == WAY_RULE && !unwinder->interrupted)
			break;
		site = add_caller(walker, unwinder_pc(unwinder), !unwinder->interrupted);
		if (!site)
			return way == WAY_RULE ? CUT_BAD_FRAME : CUT_NO_RULE;
		note_stack_pointer(walker, unwinder);
		if (site->way == WAY_FRAME_POINTER && way == WAY_FRAME_POINTER &&
		    site->frame.module->kind == MODULE_FILE && unwinder_fp_is(unwinder, 0))
			break;
	}
	return CUT_NONE;
}

/* Chains. */

static bool is_named(const struct site *site, const char *name)
{
	return site->mangled && !strcmp(site->mangled, name);
}

/*
 * C libraries are often built without frame pointers, so even a good chain ends a little short,
 * in the routine that started main() or the thread. That routine has no name if it was stripped.
 */
static bool is_at_start(const struct walker *walker, size_t leaf)
{
	static const char *const starters[] = { "__libc_start_call_main", "__libc_start_main",
						"start_thread" };
	const struct site *last = vec_last(&walker->sites);
	const char *library = module_name(last->frame.module);

	if (last->way == WAY_OUTERMOST)
		return true;
	if (walker->sites.count - leaf < 2)
		return false;

	const struct site *callee = walker->sites.items[walker->sites.count - 2];

	for (size_t i = 0; i < ARRAY_SIZE(starters); i++)
		if (is_named(last, starters[i]))
			return true;
	if (is_named(callee, "main"))
		return true;
	return !last->mangled && callee->frame.module != last->frame.module &&
	       (starts_with(library, "libc.so") || starts_with(library, "ld-musl")) &&
	       (!callee->mangled || !walker->walk->main_thread);
}

/* Whether the next link of a chain is this function's caller, as far as anything shows. */
static bool keeps_chain(const struct walker *walker, const struct site *site)
{
	switch (site->way) {
	case WAY_RULE:
		return site->frame_pointer == FP_OWN_FRAME || site->rule->signal;
	case WAY_DOUBTFUL:
		return walker->walk->jit;
	default:
		return site->way != WAY_CALL && site->way != WAY_OUTERMOST;
	}
}

/* Unwinds up to the function whose frame the chain starts from. False if it got somewhere else. */
static bool restore_callers(struct walker *walker, struct unwinder *unwinder)
{
	const uint64_t fp = unwinder->registers[unwinder->arch->fp];
	const struct site *site = vec_last(&walker->sites);

	while (site && !keeps_chain(walker, site) && walker->sites.count < STACK_MAX_DEPTH)
		site = step(walker, unwinder, site) ?
			       NULL :
			       add_caller(walker, unwinder_pc(unwinder), !unwinder->interrupted);
	return site && unwinder_fp_is(unwinder, fp);
}

/* Whether the chain is good from its second address on. */
static bool join_chain(struct walker *walker, struct unwinder *unwinder)
{
	const size_t count = walker->sites.count;
	const struct site *leaf = vec_last(&walker->sites);

	if (keeps_chain(walker, leaf) || (unwinder && restore_callers(walker, unwinder)))
		return true;
	/* With nothing else to go by, a leaf without a frame costs only its direct caller. */
	return walker->sites.count == count && leaf->way != WAY_OUTERMOST &&
	       (leaf->way != WAY_RULE || leaf->frame_pointer == FP_UNTOUCHED);
}

enum stack_cut user_stack_follow(struct walker *walker, struct bytes chain,
				 struct unwinder *unwinder)
{
	const size_t leaf = walker->sites.count;
	struct cursor in = cursor_over(chain);
	enum stack_cut cut = CUT_NO_RULE;

	vec_push(&walker->sites, user_leaf(walker, cursor_u64(&in)));

	bool good = join_chain(walker, unwinder);

	/* The kernel has taken the signatures of pointer authentication off these addresses. */
	for (uint64_t address; good && (address = cursor_u64(&in));) {
		const struct site *site = add_caller(walker, address, true);

		cut = site ? cut : CUT_BAD_FRAME;
		good = site && keeps_chain(walker, site);
	}
	/* Without the binary, nothing shows whether its last function was the outermost. */
	if (is_at_start(walker, leaf) || (good && vec_last(&walker->sites)->way == WAY_NO_BINARY))
		return CUT_NONE;
	return cut;
}
