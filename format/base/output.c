#include "format/base/output.h"

#include "format/base/io.h"

bool output_flush(struct output *output)
{
	if (output->fd == OUTPUT_MEMORY)
		return true;
	if (!output->errnum)
		output->errnum = fd_write_all(output->fd, buf_bytes(&output->buf));
	for (size_t i = 0; output->counts_lines && i < output->buf.size; i++)
		output->lines += output->buf.data[i] == '\n';
	output->buf.size = 0;
	return !output->errnum;
}

struct error *output_finish(struct output *output)
{
	output_flush(output);
	buf_deinit(&output->buf);
	return output->errnum ? error_errno(output->errnum, "cannot write %s", output->name) : NULL;
}
