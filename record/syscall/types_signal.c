/* The structs of signals, whose members depend on the signal and on who sent it. */
#include <signal.h>

#include "record/syscall/vocabulary.h"

/* clang-format off */
#define INFO_OF(name, size, codes, rest) \
	{ name, SHAPE_STRUCT, size, "signal si_signo@0, errno si_errno@4, " codes " si_code@8" rest, 0 }
#define INFO(name, codes, rest) INFO_OF(name, 48, codes, rest)
#define SENDER ", int si_pid@16, id si_uid@20"
#define TIMER ", int si_timerid@16, int si_overrun@20"
#define TIMES ", long si_utime@32, long si_stime@40"
#define POLLED ", poll_events:long si_band@16, fd si_fd@24"
#define FAULT ", address si_addr@16"
#define EVENT "hex64 sigev_value@0, signal sigev_signo@8, sigevent_kind sigev_notify@12"

/* A value is a union of which only the sender knows the member: an int, unless it has more bits. */
#define FITS_AN_INT LACKS("si_ptr", ~(uint64_t)UINT32_MAX)
#define FAULTED(signal, type) { "kernel_siginfo", EQUALS("si_signo", signal), BECOMES(type) }

const struct compound_type signal_types[] = {
	INFO("siginfo", "signal_code", ""),
	INFO("kill_siginfo", "signal_code", SENDER),
	INFO("queued_siginfo", "signal_code", SENDER ", address si_ptr@24"),
	INFO("queued_int_siginfo", "signal_code", SENDER ", int si_int@24"),
	INFO("timer_siginfo", "signal_code", TIMER ", address si_ptr@24"),
	INFO("timer_int_siginfo", "signal_code", TIMER ", int si_int@24"),
	INFO("sigio_siginfo", "signal_code", POLLED),
	INFO("kernel_siginfo", "signal_code", ""),
	INFO("poll_siginfo", "poll_code", POLLED),
	INFO("ill_siginfo", "ill_code", FAULT),
	INFO("fpe_siginfo", "fpe_code", FAULT),
	INFO("segv_siginfo", "segv_code", FAULT),
	INFO("bus_siginfo", "bus_code", FAULT),
	INFO("trap_siginfo", "trap_code", FAULT),
	INFO("sys_siginfo", "sys_code", ", address si_call_addr@16, int si_syscall@24, hex si_arch@28"),
	INFO("child_siginfo", "child_code", SENDER ", signal si_status@24" TIMES),
	INFO("exited_siginfo", "child_code", SENDER ", int si_status@24" TIMES),
	/* waitid writes no times. */
	INFO_OF("waited_siginfo", 28, "child_code", SENDER ", int si_status@24"),
	INFO_OF("waited_killed_siginfo", 28, "child_code", SENDER ", signal si_status@24"),

	{ "sigevent", SHAPE_STRUCT, 20, EVENT, 0 },
	{ "thread_sigevent", SHAPE_STRUCT, 20, EVENT ", int sigev_notify_thread_id@16", 0 },
	{ 0 },
};

const struct type_rule signal_rules[] = {
	{ "siginfo", EQUALS("si_code", SI_USER), BECOMES("kill_siginfo") },
	{ "siginfo", EQUALS("si_code", SI_TKILL), BECOMES("kill_siginfo") },
	{ "siginfo", EQUALS("si_code", SI_TIMER), BECOMES("timer_siginfo") },
	{ "siginfo", EQUALS("si_code", SI_SIGIO), BECOMES("sigio_siginfo") },
	{ "siginfo", BETWEEN("si_code", INT32_MIN, -1), BECOMES("queued_siginfo") },
	{ "siginfo", BETWEEN("si_code", 1, SI_KERNEL - 1), BECOMES("kernel_siginfo") },
	{ "queued_siginfo", FITS_AN_INT, BECOMES("queued_int_siginfo") },
	{ "timer_siginfo", FITS_AN_INT, BECOMES("timer_int_siginfo") },
	FAULTED(SIGILL, "ill_siginfo"),
	FAULTED(SIGFPE, "fpe_siginfo"),
	FAULTED(SIGSEGV, "segv_siginfo"),
	FAULTED(SIGBUS, "bus_siginfo"),
	FAULTED(SIGTRAP, "trap_siginfo"),
	FAULTED(SIGSYS, "sys_siginfo"),
	{ "kernel_siginfo", EQUALS("si_signo", SIGCHLD), BECOMES("child_siginfo") },
	/* F_SETSIG gives any other signal the codes of SIGIO. */
	{ "kernel_siginfo", BETWEEN("si_code", POLL_IN, POLL_HUP), BECOMES("poll_siginfo") },
	{ "child_siginfo", EQUALS("si_code", CLD_EXITED), BECOMES("exited_siginfo") },
	{ "waited_siginfo", BETWEEN("si_code", CLD_KILLED, CLD_CONTINUED),
	  BECOMES("waited_killed_siginfo") },

	{ "sigevent", EQUALS("sigev_notify", SIGEV_THREAD_ID), BECOMES("thread_sigevent") },
	{ "sigevent", EQUALS("sigev_notify", SIGEV_NONE), HIDES("sigev_value") },
	{ "sigevent", EQUALS("sigev_notify", SIGEV_NONE), HIDES("sigev_signo") },
	{ "sigaction", LACKS("sa_flags", 0x4000000 /* SA_RESTORER */), HIDES("sa_restorer") },
	{ 0 },
};
/* clang-format on */
