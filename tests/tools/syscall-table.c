/*
 * syscall-table doc      prints docs/syscalls-pointers.md
 * syscall-table calls    a line for each call: its name, its x86-64 and aarch64 numbers, and each
 *                        argument as NAME=number, NAME=address or NAME=decoded on this kernel
 * syscall-table i386     the number and name of each call of that ABI
 */
#include <stdio.h>

#include "record/syscall/prototype.h"
#include "record/syscall/table.h"

static const char preface[] =
	"# Pointer arguments of syscalls\n"
	"\n"
	"How [kt-record](syscalls.md) captures each argument that is a pointer. `in` is copied when\n"
	"the call begins, and `out` when it returns, if the kernel wrote it. A struct that the\n"
	"kernel's BTF lacks stays an address.\n"
	"\n"
	"`build/tools/syscall-table doc` generates this page from `record/syscall/table.c`.\n"
	"\n"
	"| Syscall | Argument | Direction | Decoded into | Type |\n"
	"|---|---|---|---|---|\n";

static bool is_one_of(const char *word, const char *list)
{
	AUTO(strings_deinit) struct strings words = { 0 };

	strings_split(&words, list, ' ');
	return strings_contain(&words, word);
}

static const char *decoding_of(const char *type)
{
	if (is_one_of(type, "path string secret text argv"))
		return "strings";
	if (is_one_of(type, "bytes names option"))
		return "bytes";
	return strcmp(type, "envp") ? "typed members" : "a count";
}

static bool some_variant_decodes(const char *call, const char *name)
{
	for (const struct syscall_variant *variant = syscall_variants; variant->name; variant++) {
		AUTO(strings_deinit) struct strings arguments = { 0 };

		if (strcmp(variant->name, call))
			continue;
		strings_split(&arguments, variant->prototype, ',');
		vec_for_each(argument, &arguments) {
			char words[3][64];

			if (sscanf(*argument, "%63s %63s %63s", words[0], words[1], words[2]) ==
				    3 &&
			    !strcmp(words[2], name))
				return true;
		}
	}
	return false;
}

static void document_argument(const char *call, const char *text)
{
	char words[3][64];
	int count = sscanf(text, "%63s %63s %63s", words[0], words[1], words[2]);

	if (count == 3) {
		words[1][strcspn(words[1], "[<")] = 0;
		printf("| `%s` | `%s` | %s | %s | `%s` |\n", call, words[2],
		       !strcmp(words[0], "in")			? "in" :
		       is_one_of(words[0], "inout update fill") ? "in, out" :
								  "out",
		       decoding_of(words[1]), words[1]);
	} else if (count == 2 && is_one_of(words[0], "path string secret argv envp")) {
		printf("| `%s` | `%s` | in | %s | `%s` |\n", call, words[1], decoding_of(words[0]),
		       words[0]);
	} else if (count == 2 && some_variant_decodes(call, words[1])) {
		printf("| `%s` | `%s` | | as the command says, or not at all | |\n", call,
		       words[1]);
	} else if (count == 2 && !strcmp(words[0], "address")) {
		printf("| `%s` | `%s` | | not decoded: an address | |\n", call, words[1]);
	}
}

static int print_doc(void)
{
	fputs(preface, stdout);
	for (const struct syscall_row *row = syscall_rows; row->name; row++) {
		AUTO(strings_deinit) struct strings arguments = { 0 };

		if (!row->prototype || row->x86_64 == ABSENT)
			continue;

		AUTO_FREE char *list = mem_strndup(row->prototype, strcspn(row->prototype, "="));

		strings_split(&arguments, list, ',');
		vec_for_each(argument, &arguments)
			document_argument(row->name, *argument);
	}
	return 0;
}

static struct error *print_call(const struct syscall_row *row, struct shapes *shapes)
{
	struct prototype prototype;

	TRY(prototype_compile(row->prototype ?: "", shapes, &(struct payload_policy){ 0 },
			      &prototype));
	printf("%s %d %d", row->name, row->x86_64, row->aarch64);
	for (uint32_t i = 0; i < prototype.signature.count; i++) {
		const struct parameter *parameter = &prototype.signature.parameters[i];

		printf(" %s=%s", parameter->name,
		       parameter->shape->kind == SHAPE_POINTER	? "decoded" :
		       parameter->shape->style == STYLE_ADDRESS ? "address" :
								  "number");
	}
	putchar('\n');
	return NULL;
}

static int print_calls(void)
{
	struct btf *btf = btf__load_vmlinux_btf();

	if (!btf) {
		perror("syscall-table: cannot read the kernel's BTF");
		return 1;
	}

	AUTO(btf_index_deinit) struct btf_index index;
	AUTO(shapes_deinit) struct shapes shapes = { .index = &index, .word = 8 };
	struct error *error = NULL;

	btf_index_init(&index, btf);
	for (const struct syscall_row *row = syscall_rows; row->name && !error; row++)
		error = print_call(row, &shapes);
	btf__free(btf);
	if (!error)
		return 0;
	fprintf(stderr, "syscall-table: %s\n", error->message);
	error_free(error);
	return 1;
}

static int print_i386(void)
{
	for (uint32_t number = 0; number < ABI_NUMBERS; number++) {
		bool alike;
		const char *name = compat_syscall_name(number, &alike);

		if (name)
			printf("%s %u\n", name, number);
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "doc"))
		return print_doc();
	if (argc == 2 && !strcmp(argv[1], "calls"))
		return print_calls();
	if (argc == 2 && !strcmp(argv[1], "i386"))
		return print_i386();
	fputs("usage: syscall-table doc|calls|i386\n", stderr);
	return 2;
}
