/*
 * The writer's last two steps: compresses chunks, and writes them in the order given. They can run
 * on a thread of their own, and a failure then shows at some later call.
 */
#pragma once

#include "format/container/encoder.h"
#include "format/container/writer.h"

struct packer;

struct packer *packer_create(const struct writer_options *options);

/* Writes what it has been given first. */
void packer_destroy(struct packer *packer);

/* A chunk that is stored as it is. @body is copied. */
void packer_add_plain(struct packer *packer, const struct chunk_header *header, struct bytes body);

/* A data chunk, whose parts end at @ends. Takes the content of @body, and leaves it empty. */
void packer_add_data(struct packer *packer, const struct chunk_header *header, struct buf *body,
		     const size_t ends[BODY_PARTS]);

/* Waits until all has been written. */
void packer_wait(struct packer *packer);

/* Does the same, and then gives further chunks to @chunks. */
void packer_redirect(struct packer *packer, struct chunk_sink *chunks);

/* The first failure, anew at each call. */
struct error *packer_status(const struct packer *packer);

uint64_t packer_bytes(const struct packer *packer);
uint64_t packer_cpu_time(const struct packer *packer);
