/*
 * The ids that the resolver gives to the handles of its objects: 64-bit hashes of their content.
 * Any thread can make them without asking another, and a stack's covers its whole path, so a sink
 * recognises a known stack with one look-up. They start from a random seed, so that a traced
 * program cannot aim for a collision.
 */
#pragma once

#include "format/base/intern.h"
#include "format/model/defs.h"

/* Extends @print by @value. Never 0. */
static inline uint64_t fingerprint(uint64_t print, uint64_t value)
{
	uint64_t mixed = print * UINT64_C(0x9e3779b97f4a7c15) + value;

	mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
	mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return (mixed ^ mixed >> 32) | 1;
}

static inline uint64_t fingerprint_text(uint64_t print, const char *text)
{
	return fingerprint(print, hash_bytes(bytes_of_string(text)));
}

/* Sets the id of a module whose other members are final. */
static inline void module_seal(struct module *module, uint64_t seed)
{
	const uint64_t print = fingerprint(seed, map_key(module->kind, module->flags));

	module->handle.id =
		fingerprint(fingerprint_text(print, module->path), hash_bytes(module->build_id));
}
