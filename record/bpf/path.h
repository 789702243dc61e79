/* The path of a descriptor, from what bpf/path.h has gathered. */
#pragma once

#include "bpf/shared.h"
#include "format/base/buf.h"

/* Appends nothing if there is no name to give. @form has the bits of enum path_form. */
void path_spell(struct buf *out, struct bytes bytes, uint32_t form);
