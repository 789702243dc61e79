/* replay FILE...: gives each file to the fuzz target that this is linked with. */
#include <fcntl.h>

#include "format/base/io.h"
#include "format/cli/message.h"
#include "tests/fuzz/support.h"

const bool fuzz_replaying = true;

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		AUTO_BUF struct buf content = { 0 };
		int errnum = file_read(AT_FDCWD, argv[i], 64 * MiB, &content);

		if (errnum) {
			message_error(error_errno(errnum, "cannot read %s", argv[i]));
			return 1;
		}

		/* Of the exact size, so that ASan sees a read past its end. */
		AUTO_FREE uint8_t *input = mem_dup(buf_string(&content), content.size);

		LLVMFuzzerTestOneInput(input, content.size);
	}
	return 0;
}
