/* The calls whose arguments depend on a command. The most frequent commands come first. */
#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <linux/mount.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/ipc.h>

#include "record/syscall/table.h"

#define ALL UINT32_MAX
#define IS(...) (const uint32_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((const uint32_t[]){ __VA_ARGS__ }))

#define FUTEX(rest, ...)                                                                       \
	{                                                                                      \
		"futex", 1, FUTEX_CMD_MASK, IS(__VA_ARGS__), "address uaddr, futex_op op" rest \
	}
#define FCNTL(rest, ...)                                                          \
	{                                                                         \
		"fcntl", 1, ALL, IS(__VA_ARGS__), "fd fd, fcntl_command cmd" rest \
	}
#define IOCTL(rest, ...)                                                          \
	{                                                                         \
		"ioctl", 1, ALL, IS(__VA_ARGS__), "fd fd, ioctl_command cmd" rest \
	}
#define PRCTL(rest, ...)                                                     \
	{                                                                    \
		"prctl", 0, ALL, IS(__VA_ARGS__), "prctl_option option" rest \
	}
#define BPF(attr, result, ...)                                                       \
	{                                                                            \
		"bpf", 0, ALL, IS(__VA_ARGS__),                                      \
			"bpf_command cmd, in " attr "<size> uattr, uint size" result \
	}
#define IPC_CTL(name, id, buf, ...)                                                        \
	{                                                                                  \
		name, 1, 0xff, IS(__VA_ARGS__), "int " id ", ipc_command cmd, " buf " buf" \
	}
#define GET_OPTION(level, names)                                                 \
	{                                                                        \
		"getsockopt", 1, ALL, IS(level),                                 \
			"fd fd, socket_level level, " names                      \
			" optname, out option<*optlen> optval, inout int optlen" \
	}
#define SET_OPTION(level, names)                                         \
	{                                                                \
		"setsockopt", 1, ALL, IS(level),                         \
			"fd fd, socket_level level, " names              \
			" optname, in option<optlen> optval, int optlen" \
	}

#ifdef __aarch64__
#define CLONE_TAIL "address tls, address child_tidptr"
#else
#define CLONE_TAIL "address child_tidptr, address tls"
#endif

/* clang-format off */
const struct syscall_variant syscall_variants[] = {
	FUTEX(", uint val", FUTEX_WAKE),
	FUTEX(", uint val, in timespec utime", FUTEX_WAIT, FUTEX_LOCK_PI, FUTEX_LOCK_PI2),
	FUTEX(", uint val, in timespec utime, address uaddr2, futex_bits val3",
	      FUTEX_WAIT_BITSET, FUTEX_WAIT_REQUEUE_PI),
	FUTEX(", uint val, uint utime, address uaddr2, hex val3",
	      FUTEX_REQUEUE, FUTEX_CMP_REQUEUE, FUTEX_CMP_REQUEUE_PI, FUTEX_WAKE_OP),
	FUTEX("", FUTEX_UNLOCK_PI, FUTEX_TRYLOCK_PI),

	FCNTL(" = fd_flags", F_GETFD),
	FCNTL(", fd_flags arg", F_SETFD),
	FCNTL(" = open_flags", F_GETFL),
	FCNTL(", open_flags arg", F_SETFL),
	FCNTL(", int arg = fd", F_DUPFD, F_DUPFD_CLOEXEC),
	FCNTL(", in flock arg", F_SETLK, F_SETLKW, F_OFD_SETLK, F_OFD_SETLKW),
	FCNTL(", inout flock arg", F_GETLK, F_OFD_GETLK),
	FCNTL(", int arg", F_SETOWN, F_SETPIPE_SZ),
	FCNTL("", F_GETPIPE_SZ),
	FCNTL(", signal arg", F_SETSIG),
	FCNTL(" = signal", F_GETSIG),
	FCNTL(", lock_type arg", F_SETLEASE),
	FCNTL(" = lock_type", F_GETLEASE),
	FCNTL(", seals arg", F_ADD_SEALS),
	FCNTL(" = seals", F_GET_SEALS),
	FCNTL(", in f_owner_ex arg", F_SETOWN_EX),
	FCNTL(", out f_owner_ex arg", F_GETOWN_EX),

	IOCTL(", out termios arg", TCGETS),
	IOCTL(", out int arg", FIONREAD, TIOCOUTQ, TIOCGPGRP, TIOCGSID, TIOCGPTN, TIOCGETD,
	      TIOCMGET, BLKSSZGET, BLKROGET, SIOCATMARK),
	IOCTL(", in int arg", FIONBIO, FIOASYNC, TIOCSPGRP, TIOCSPTLCK, TIOCSETD, TIOCPKT),
	IOCTL("", FIOCLEX, FIONCLEX, TIOCNOTTY, TIOCEXCL, TIOCNXCL, BLKFLSBUF, BLKRRPART),
	IOCTL(", out winsize arg", TIOCGWINSZ),
	IOCTL(", in winsize arg", TIOCSWINSZ),
	IOCTL(", in termios arg", TCSETS, TCSETSW, TCSETSF),
	IOCTL(", out termios2 arg", TCGETS2),
	IOCTL(", in termios2 arg", TCSETS2, TCSETSW2, TCSETSF2),
	IOCTL(", int arg", TCFLSH, TCXONC, TCSBRK, TIOCSCTTY),
	IOCTL(", open_flags arg = fd", TIOCGPTPEER),
	IOCTL(", out u64 arg", BLKGETSIZE64),
	IOCTL(", out hex arg", FS_IOC_GETFLAGS),
	IOCTL(", in hex arg", FS_IOC_SETFLAGS),
	IOCTL(", fd arg", FICLONE),
	IOCTL(", in file_clone_range arg", FICLONERANGE),
	IOCTL(", update interface_number arg", SIOCGIFINDEX, SIOCGIFMTU, SIOCGIFNAME),
	IOCTL(", update interface_flags arg", SIOCGIFFLAGS, SIOCSIFFLAGS),

	PRCTL(", string arg2", PR_SET_NAME),
	PRCTL(", out text<16> arg2", PR_GET_NAME),
	PRCTL(", signal arg2", PR_SET_PDEATHSIG),
	PRCTL(", out signal arg2", PR_GET_PDEATHSIG),
	PRCTL(", out int arg2", PR_GET_CHILD_SUBREAPER),
	PRCTL(", capability arg2", PR_CAPBSET_READ, PR_CAPBSET_DROP),
	PRCTL(", long arg2", PR_SET_DUMPABLE, PR_SET_KEEPCAPS, PR_SET_TIMERSLACK, PR_SET_PTRACER,
	      PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS),
	PRCTL("", PR_GET_DUMPABLE, PR_GET_KEEPCAPS, PR_GET_SECCOMP, PR_GET_SECUREBITS,
	      PR_GET_TIMERSLACK, PR_GET_NO_NEW_PRIVS),

	GET_OPTION(SOL_SOCKET, "socket_option"),
	GET_OPTION(IPPROTO_TCP, "tcp_option"),
	GET_OPTION(IPPROTO_IP, "ip_option"),
	GET_OPTION(IPPROTO_IPV6, "ipv6_option"),
	SET_OPTION(SOL_SOCKET, "socket_option"),
	SET_OPTION(IPPROTO_TCP, "tcp_option"),
	SET_OPTION(IPPROTO_IP, "ip_option"),
	SET_OPTION(IPPROTO_IPV6, "ipv6_option"),

	{ "socket", 0, ALL, IS(AF_INET, AF_INET6),
	  "family family, socket_type type, ip_protocol protocol = fd" },

	/* The event of a removal is not read, and may be any pointer. */
	{ "epoll_ctl", 1, ALL, IS(EPOLL_CTL_DEL), "fd epfd, epoll_op op, fd fd, address event" },

	/* The descriptor of an anonymous mapping is ignored, and so is its path. */
	{ "mmap", 3, 0x20, IS(0x20) /* MAP_ANONYMOUS */,
	  "address addr, ulong len, protection prot, map_flags flags, int fd, ulong off = address" },

	{ "clone", 0, CLONE_PARENT_SETTID | CLONE_PIDFD, IS(CLONE_PARENT_SETTID, CLONE_PIDFD),
	  "clone_flags clone_flags, address newsp, found int parent_tidptr, " CLONE_TAIL },

	BPF("bpf_attr.map_type", " = fd", BPF_MAP_CREATE),
	BPF("bpf_attr.prog_type", " = fd", BPF_PROG_LOAD),
	BPF("bpf_attr.key", "", BPF_MAP_LOOKUP_ELEM, BPF_MAP_UPDATE_ELEM, BPF_MAP_DELETE_ELEM,
	    BPF_MAP_GET_NEXT_KEY),

	IPC_CTL("msgctl", "msqid", "out msqid64_ds", IPC_STAT),
	IPC_CTL("msgctl", "msqid", "in msqid64_ds", IPC_SET),
	IPC_CTL("shmctl", "shmid", "out shmid64_ds", IPC_STAT),
	IPC_CTL("shmctl", "shmid", "in shmid64_ds", IPC_SET),

	{ "fsconfig", 1, ALL, IS(FSCONFIG_SET_BINARY),
	  "fd fd, fsconfig_command cmd, string _key, in bytes<aux> _value, int aux" },
	{ "seccomp", 0, ALL, IS(SECCOMP_SET_MODE_FILTER),
	  "seccomp_op op, hex flags, in sock_fprog uargs" },
	{ "landlock_add_rule", 1, ALL, IS(1) /* LANDLOCK_RULE_PATH_BENEATH */,
	  "fd ruleset_fd, landlock_rule rule_type, in landlock_path_beneath_attr rule_attr, hex flags" },
	{ "syslog", 0, ALL, IS(2, 3, 4) /* the three ways to read */,
	  "int type, out bytes<ret> buf, int len" },
	{ 0 },
};
/* clang-format on */
