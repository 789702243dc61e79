/*
 * The tracer is what the BPF captures share: one target filter, one set of buffers, and the steps
 * of loading, checking, starting and stopping. Each capture is a client, with an object of its own
 * that was built on bpf/output.h.
 *
 * A client's open() calls tracer_add() and adjusts its object. The tracer is itself a capture,
 * which is opened after its clients and does the rest. Main thread only, but for two of the
 * callbacks.
 */
#pragma once

#include "record/bpf/client.h"

struct tracer;

struct tracer *tracer_create(const struct capture_context *context);

/* Its destroy() frees the tracer. */
struct capture *tracer_capture(struct tracer *tracer);

/* @skeleton is what NAME_skeleton_open() has just returned. The tracer now owns its object. */
struct error *tracer_add(struct tracer *tracer, const struct client_spec *spec,
			 const struct skeleton *skeleton);

/* How many CPUs have a slot in struct cpu_place, and how many more could come online. */
uint32_t tracer_cpu_slots(const struct tracer *tracer);
uint32_t tracer_offline_cpus(const struct tracer *tracer);

/* Attaches a program to what its section names, until the recording stops. */
struct error *tracer_attach(struct tracer *tracer, const struct bpf_program *program);

/* The same for a raw_tp program that serves several tracepoints. */
struct error *tracer_attach_raw(struct tracer *tracer, const struct bpf_program *program,
				const char *tracepoint);

/* Calls @sweep, whose BPF program then gives interim records, and ends nothing. */
void tracer_survey(struct tracer *tracer, void (*sweep)(struct capture *capture),
		   struct capture *capture);

/* When the recording started, or 0 before that. Any thread. */
uint64_t tracer_start_time(const struct tracer *tracer);
