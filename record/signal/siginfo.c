#include "record/signal/siginfo.h"

#include <signal.h>

#include "format/payload/fields.h"

#define MAX_OWN_CODES 15

enum {
	AT_SIGNAL,
	AT_SIGNO,
	AT_CODE,
	AT_ERRNO,
	AT_PID,
	AT_UID,
	AT_STATUS,
	AT_UTIME,
	AT_STIME,
	AT_TIMERID,
	AT_OVERRUN,
	AT_INT,
	AT_PTR,
	AT_ADDR,
	AT_BAND,
	AT_FD,
	AT_CALL_ADDR,
	AT_SYSCALL,
	AT_ARCH,
	AT_IGNORED,
	FIELD_COUNT
};

#define MEMBER(name, type)                             \
	{                                              \
		name, type, .flags = FIELD_IS_ARGUMENT \
	}

static const struct named_field fields[FIELD_COUNT] = {
	[AT_SIGNAL] = { "signal", .type = VALUE_UNSIGNED },
	[AT_SIGNO] = MEMBER("si_signo", VALUE_UNSIGNED),
	[AT_CODE] = MEMBER("si_code", VALUE_SIGNED),
	[AT_ERRNO] = MEMBER("si_errno", VALUE_SIGNED),
	[AT_PID] = MEMBER("si_pid", VALUE_SIGNED),
	[AT_UID] = MEMBER("si_uid", VALUE_UNSIGNED),
	[AT_STATUS] = MEMBER("si_status", VALUE_SIGNED),
	[AT_UTIME] = MEMBER("si_utime", VALUE_SIGNED),
	[AT_STIME] = MEMBER("si_stime", VALUE_SIGNED),
	[AT_TIMERID] = MEMBER("si_timerid", VALUE_SIGNED),
	[AT_OVERRUN] = MEMBER("si_overrun", VALUE_SIGNED),
	[AT_INT] = MEMBER("si_int", VALUE_SIGNED),
	[AT_PTR] = MEMBER("si_ptr", VALUE_ADDRESS),
	[AT_ADDR] = MEMBER("si_addr", VALUE_ADDRESS),
	[AT_BAND] = MEMBER("si_band", VALUE_SIGNED),
	[AT_FD] = MEMBER("si_fd", VALUE_SIGNED),
	[AT_CALL_ADDR] = MEMBER("si_call_addr", VALUE_ADDRESS),
	[AT_SYSCALL] = MEMBER("si_syscall", VALUE_SIGNED),
	[AT_ARCH] = MEMBER("si_arch", VALUE_UNSIGNED),
	[AT_IGNORED] = { "ignored", .type = VALUE_UNSIGNED },
};

#define NAMED(code)         \
	{                   \
		code, #code \
	}

static const struct value_name common_codes[] = {
	NAMED(SI_USER),	 NAMED(SI_KERNEL),  NAMED(SI_QUEUE), NAMED(SI_TIMER),
	NAMED(SI_MESGQ), NAMED(SI_ASYNCIO), NAMED(SI_SIGIO), NAMED(SI_TKILL),
};

/* The codes from 1 up mean something else for each of these signals. */
static const char *const own_codes[SIGSYS + 1][MAX_OWN_CODES] = {
	[SIGILL] = { "ILL_ILLOPC", "ILL_ILLOPN", "ILL_ILLADR", "ILL_ILLTRP", "ILL_PRVOPC",
		     "ILL_PRVREG", "ILL_COPROC", "ILL_BADSTK", "ILL_BADIADDR" },
	[SIGTRAP] = { "TRAP_BRKPT", "TRAP_TRACE", "TRAP_BRANCH", "TRAP_HWBKPT", "TRAP_UNK",
		      "TRAP_PERF" },
	[SIGBUS] = { "BUS_ADRALN", "BUS_ADRERR", "BUS_OBJERR", "BUS_MCEERR_AR", "BUS_MCEERR_AO" },
	[SIGFPE] = { "FPE_INTDIV", "FPE_INTOVF", "FPE_FLTDIV", "FPE_FLTOVF", "FPE_FLTUND",
		     "FPE_FLTRES", "FPE_FLTINV", "FPE_FLTSUB", [13] = "FPE_FLTUNK",
		     "FPE_CONDTRAP" },
	[SIGSEGV] = { "SEGV_MAPERR", "SEGV_ACCERR", "SEGV_BNDERR", "SEGV_PKUERR", "SEGV_ACCADI",
		      "SEGV_ADIDERR", "SEGV_ADIPERR", "SEGV_MTEAERR", "SEGV_MTESERR",
		      "SEGV_CPERR" },
	[SIGCHLD] = { "CLD_EXITED", "CLD_KILLED", "CLD_DUMPED", "CLD_TRAPPED", "CLD_STOPPED",
		      "CLD_CONTINUED" },
	[SIGPOLL] = { "POLL_IN", "POLL_OUT", "POLL_MSG", "POLL_ERR", "POLL_PRI", "POLL_HUP" },
	[SIGSYS] = { "SYS_SECCOMP", "SYS_USER_DISPATCH" },
};

/* The signal whose codes @signal has. fcntl(F_SETSIG) lets any other stand for SIGPOLL. */
static int family_of(int signal)
{
	return signal > 0 && signal <= SIGSYS && own_codes[signal][0] ? signal : SIGPOLL;
}

void siginfo_describe(int signal, struct buf *out)
{
	const char *const *own = own_codes[family_of(signal)];
	struct value_name codes[ARRAY_SIZE(common_codes) + MAX_OWN_CODES];
	struct named_field described[FIELD_COUNT];
	AUTO_BUF struct buf name = { 0 };
	uint32_t count = ARRAY_SIZE(common_codes);

	signal_put_name(&name, signal);

	const struct value_name itself = { signal, buf_string(&name) };

	memcpy(codes, common_codes, sizeof(common_codes));
	for (int i = 0; i < MAX_OWN_CODES; i++)
		if (own[i])
			codes[count++] = (struct value_name){ i + 1, own[i] };
	memcpy(described, fields, sizeof(fields));
	described[AT_SIGNAL].names = described[AT_SIGNO].names = &itself;
	described[AT_SIGNAL].name_count = described[AT_SIGNO].name_count = 1;
	described[AT_CODE].names = codes;
	described[AT_CODE].name_count = count;
	field_list_encode(&(struct field_list){ described, FIELD_COUNT }, out);
}

static void set_process(struct field_values *values, const siginfo_t *info)
{
	field_set_number(values, AT_PID, info->si_pid);
	field_set_number(values, AT_UID, info->si_uid);
}

static void set_value(struct field_values *values, const siginfo_t *info)
{
	field_set_number(values, AT_INT, info->si_int);
	field_set_number(values, AT_PTR, (uintptr_t)info->si_ptr);
}

static void set_poll(struct field_values *values, const siginfo_t *info)
{
	field_set_number(values, AT_BAND, info->si_band);
	field_set_number(values, AT_FD, info->si_fd);
}

/* For a code that is the signal's own. */
static void set_own_members(struct field_values *values, const siginfo_t *info)
{
	switch (family_of(info->si_signo)) {
	case SIGCHLD:
		set_process(values, info);
		field_set_number(values, AT_STATUS, info->si_status);
		field_set_number(values, AT_UTIME, info->si_utime);
		field_set_number(values, AT_STIME, info->si_stime);
		break;
	case SIGPOLL:
		set_poll(values, info);
		break;
	case SIGSYS:
		field_set_number(values, AT_CALL_ADDR, (uintptr_t)info->si_call_addr);
		field_set_number(values, AT_SYSCALL, info->si_syscall);
		field_set_number(values, AT_ARCH, info->si_arch);
		break;
	default:
		field_set_number(values, AT_ADDR, (uintptr_t)info->si_addr);
	}
}

static void set_members(struct field_values *values, const siginfo_t *info)
{
	switch (info->si_code) {
	case SI_KERNEL:
		break;
	case SI_USER:
	case SI_TKILL:
		set_process(values, info);
		break;
	case SI_SIGIO:
		set_poll(values, info);
		break;
	case SI_TIMER:
		field_set_number(values, AT_TIMERID, info->si_timerid);
		field_set_number(values, AT_OVERRUN, info->si_overrun);
		set_value(values, info);
		break;
	default:
		if (info->si_code > 0) {
			set_own_members(values, info);
			break;
		}
		set_process(values, info);
		set_value(values, info);
	}
}

void siginfo_encode(const struct signal_info *raw, bool ignored, struct buf *out)
{
	struct field_values values;
	siginfo_t info = { 0 };

	memcpy(&info, raw, sizeof(*raw));
	values.present = 0;
	field_set_number(&values, AT_SIGNAL, info.si_signo);
	field_set_number(&values, AT_SIGNO, info.si_signo);
	field_set_number(&values, AT_CODE, info.si_code);
	if (info.si_errno)
		field_set_number(&values, AT_ERRNO, info.si_errno);
	set_members(&values, &info);
	if (ignored)
		field_set_number(&values, AT_IGNORED, 1);
	field_values_encode(&(struct field_list){ fields, FIELD_COUNT }, &values, out);
}
