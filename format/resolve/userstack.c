#include "format/resolve/userstack.h"

#include "format/base/cursor.h"
#include "format/resolve/goroute.h"
#include "format/resolve/route.h"

/* How far into JIT code the frame pointer may have been pushed, but not set yet. */
#define PUSH_MAX_OFFSET 16

/* For a walk that is sure to be made again, and goes on only to find which binaries it needs. */
static const struct module unloaded_module = { .kind = MODULE_FILE, .path = "" };
static const struct site unloaded = { .frame.module = &unloaded_module, .way = WAY_NO_BINARY };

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
	if (walker->origin->always_waits)
		return &unloaded;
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
	/* A runtime's map also names the code that was compiled ahead of time. */
	if (unlikely(mapping->binary->content.is_foreign) && walk->jit) {
		const struct site *named =
			jit_site(walk->jit, address, is_return, walk->time, &walker->scratch);

		if (named->frame.symbol)
			return named;
	}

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

/*
 * Whether an instruction that ends at @address, or up to @reach before, calls @callee's function.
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

/* The goroutine that called mcall may be running again elsewhere, over the frames that it had. */
static bool has_left_goroutine(const struct site *site)
{
	return site->way == WAY_SWITCH && site->mangled &&
	       starts_with(site->mangled, "runtime.mcall");
}

/* The copy holds the caller only if the function found itself on the right stack already. */
static enum stack_cut cross_switch(struct unwinder *unwinder, const struct site *site)
{
	if (site->frame_pointer != FP_OWN_FRAME || !unwinder->arch->record_on_top ||
	    has_left_goroutine(site) || unwinder_follow_frame_pointer(unwinder))
		return CUT_SWITCH;
	return CUT_NONE;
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
	case WAY_SWITCH:
		return cross_switch(unwinder, site);
	case WAY_DOUBTFUL:
		if (follow_proven_call(walker, unwinder, site))
			return CUT_NONE;
		/* A JIT runtime's built-in routines work in the frames of its compiled code. */
		return walker->walk->jit ? unwinder_follow_frame_pointer(unwinder) : CUT_NO_RULE;
	default:
		return CUT_NO_BINARY;
	}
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
	case WAY_SWITCH:
		return site->frame_pointer != FP_OTHER_USE;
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
	       leaf->way != WAY_SWITCH &&
	       (leaf->way != WAY_RULE || leaf->frame_pointer == FP_UNTOUCHED);
}

static bool is_frameless_go(const struct site *site)
{
	return site->is_go && site->frame_pointer == FP_UNTOUCHED && site->way != WAY_OUTERMOST;
}

/*
 * Adds the Go function that the chain skips between the last site, which has no frame, and @next.
 */
static bool add_skipped_caller(struct walker *walker, size_t leaf, uint64_t next)
{
	const size_t last = walker->sites.count - 1;
	const struct site *site = walker->sites.items[last],
			  *outer = mapped_site(walker, next, true);
	const struct mapping *mapping = find_mapping(walker, next - 1);

	if (!outer || !outer->is_go || outer->frame.module != site->frame.module)
		return false;

	const struct mapper mapper = mapper_of(walker, mapping);
	const uint64_t offset = go_route_skipped_caller(
		&mapping->binary->content, last > leaf ? walker->sites.items[last - 1] : NULL, site,
		outer, &mapper);

	return offset && add_caller(walker, next - outer->frame.offset + offset, true);
}

/* Whether the last site, which returns to @address, can have called the one before it. */
static bool is_plausible_in_go(struct walker *walker, uint64_t address)
{
	const struct site *const *caller = &vec_last(&walker->sites);
	const struct mapping *mapping = find_mapping(walker, address - 1);

	if (!caller[0]->is_go)
		return false;

	const struct mapper mapper = mapper_of(walker, mapping);

	return !go_route_contradicts(&mapping->binary->content, caller[-1], caller[0], &mapper);
}

/*
 * Adds the callers in @links, the first of which belongs to the frame of the last site. The kernel
 * has taken the signatures of pointer authentication off these addresses.
 */
static enum stack_cut follow_links(struct walker *walker, struct cursor *links, size_t leaf)
{
	const struct site *site = vec_last(&walker->sites);
	size_t certain = 0; /* if not 0, the sites beyond this many may be leftovers */

	for (uint64_t address; (address = cursor_u64(links));) {
		/*
		 * Since Go 1.21 cgo's way in from C makes two frame records, the first of no use.
		 */
		if (site->is_go && is_named(site, "crosscall2") && !find_mapping(walker, address))
			address = cursor_u64(links);
		if (!certain && has_left_goroutine(site))
			certain = walker->sites.count;
		if (is_frameless_go(site) && !add_skipped_caller(walker, leaf, address) &&
		    (site->way == WAY_SWITCH || site->frame.is_return))
			break;
		site = add_caller(walker, address, true);
		if (site && certain && !is_plausible_in_go(walker, address))
			site = NULL;
		if (!site || !(keeps_chain(walker, site) || is_frameless_go(site)))
			break;
	}
	if (certain && (!site || site->way != WAY_OUTERMOST))
		walker->sites.count = certain;
	if (is_at_start(walker, leaf))
		return CUT_NONE;
	if (vec_last(&walker->sites)->way == WAY_SWITCH)
		return CUT_SWITCH;
	return site ? CUT_NO_RULE : CUT_BAD_FRAME;
}

enum stack_cut user_stack_follow(struct walker *walker, struct bytes chain,
				 struct unwinder *unwinder)
{
	const size_t leaf = walker->sites.count;
	struct cursor links = cursor_over(chain);

	vec_push(&walker->sites, user_leaf(walker, cursor_u64(&links)));
	if (!join_chain(walker, unwinder))
		links = cursor_over((struct bytes){ 0 });

	const bool joined = cursor_offset(&links);
	const enum stack_cut cut = follow_links(walker, &links, leaf);

	/* Without the binary, nothing shows whether its last function was the outermost. */
	if (joined && cut == CUT_NO_RULE && vec_last(&walker->sites)->way == WAY_NO_BINARY)
		return CUT_NONE;
	return cut;
}

/* Unwinding, with the chain alongside. */

/*
 * Keeps @links at the link for the frame that @unwinder has just reached from @site, where the
 * frame pointer was @fp. If the two disagree, the chain is of no use, and @links fails.
 */
static void keep_pace(const struct walker *walker, struct cursor *links, const struct site *site,
		      const struct unwinder *unwinder, uint64_t fp)
{
	const bool has_link = keeps_chain(walker, site) && !unwinder->interrupted;

	if (has_link ? cursor_u64(links) != unwinder_pc(unwinder) : !unwinder_fp_is(unwinder, fp))
		cursor_fail(links, "the chain has gone astray");
}

/* Goes on from the last site, where unwinding has stopped with @cut. */
static enum stack_cut resume_with_chain(struct walker *walker, struct cursor *links, size_t leaf,
					enum stack_cut cut)
{
	const struct site *site = vec_last(&walker->sites);

	if ((cut != CUT_COPY_ENDED && cut != CUT_SWITCH) || !cursor_left(links) ||
	    !keeps_chain(walker, site) || (site->way == WAY_RULE && site->rule->signal))
		return cut;
	return follow_links(walker, links, leaf) ? cut : CUT_NONE;
}

static inline void note_stack_pointer(struct walker *walker, const struct unwinder *unwinder)
{
	if (unlikely(walker->walk->raw.script.size))
		vec_push(&walker->stack_pointers, unwinder->registers[unwinder->arch->sp]);
}

enum stack_cut user_stack_unwind(struct walker *walker, struct unwinder *unwinder,
				 struct bytes chain)
{
	const size_t leaf = walker->sites.count;
	struct cursor links = cursor_over(chain);
	const struct site *site = user_leaf(walker, unwinder_pc(unwinder));

	vec_push(&walker->sites, site);
	note_stack_pointer(walker, unwinder);
	/* An interpreter's frames are placed by stack pointers, which a chain does not have. */
	if (cursor_u64(&links) != unwinder_pc(unwinder) || walker->walk->raw.script.size)
		cursor_fail(&links, "the chain is of no use");
	while (site->way != WAY_OUTERMOST) {
		const enum way way = site->way;
		const uint64_t fp = unwinder->registers[unwinder->arch->fp];
		enum stack_cut cut = walker->sites.count < STACK_MAX_DEPTH ?
					     step(walker, unwinder, site) :
					     CUT_DEPTH;

		if (cut)
			return resume_with_chain(walker, &links, leaf, cut);
		if (cursor_left(&links))
			keep_pace(walker, &links, site, unwinder, fp);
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
