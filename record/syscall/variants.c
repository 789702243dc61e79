/* The calls whose arguments depend on a command. The most frequent commands come first. */
#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <linux/kcmp.h>
#include <linux/keyctl.h>
#include <linux/membarrier.h>
#include <linux/mount.h>
#include <linux/netlink.h>
#include <linux/prctl.h>
#include <linux/ptrace.h>
#include <linux/quota.h>
#include <linux/reboot.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "bpf/syscall.h"
#include "record/syscall/table.h"

#define ALL UINT32_MAX
#define IS(...) (const uint32_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((const uint32_t[]){ __VA_ARGS__ }))

/* clang-format off */
#define WHEN(call, argument, bits, ...) .name = (call), .selector = (argument), bits, IS(__VA_ARGS__)
#define FUTEX(rest, ...) \
	{ WHEN("futex", 1, FUTEX_CMD_MASK, __VA_ARGS__), "address uaddr, futex_op op" rest }
#define FCNTL(rest, ...) { WHEN("fcntl", 1, ALL, __VA_ARGS__), "fd fd, fcntl_command cmd" rest }
#define IOCTL(rest, ...) { WHEN("ioctl", 1, ALL, __VA_ARGS__), "fd fd, ioctl_command cmd" rest }
#define PRCTL(rest, ...) { WHEN("prctl", 0, ALL, __VA_ARGS__), "prctl_option option" rest }
#define KEYCTL(rest, ...) { WHEN("keyctl", 0, ALL, __VA_ARGS__), "keyctl_command option" rest }
#define QUOTA(command) ((uint32_t)(command) << SUBCMDSHIFT)
#define BPF(direction, attr, result, ...) \
	{ WHEN("bpf", 0, ALL, __VA_ARGS__), \
	  "bpf_command cmd, " direction " bpf_" attr "_attr<size> uattr, uint size" result }
#define MSGCTL(rest, ...) { WHEN("msgctl", 1, 0xff, __VA_ARGS__), "int msqid, msg_command cmd" rest }
#define SHMCTL(rest, ...) { WHEN("shmctl", 1, 0xff, __VA_ARGS__), "int shmid, shm_command cmd" rest }
#define SEMCTL(rest, ...) \
	{ WHEN("semctl", 2, 0xff, __VA_ARGS__), "int semid, int semnum, sem_command cmd" rest }

/* The level of a socket option chooses first, and then its name, among the variants of that level. */
#define GETS(names, value) \
	"fd fd, socket_level level, " names " optname, out " value " optval, inout int optlen"
#define SETS(names, value) \
	"fd fd, socket_level level, " names " optname, in " value " optval, int optlen"
#define GET_LEVEL(level, names) \
	{ WHEN("getsockopt", 1, ALL, level), GETS(names, "option<*optlen>"), \
	  .narrower = "get " names }
#define SET_LEVEL(level, names) \
	{ WHEN("setsockopt", 1, ALL, level), SETS(names, "option<optlen>"), \
	  .narrower = "set " names }
#define GET(names, type, ...) \
	{ WHEN("get " names, 2, ALL, __VA_ARGS__), GETS(names, type "<*optlen>") }
#define SET(names, type, ...) \
	{ WHEN("set " names, 2, ALL, __VA_ARGS__), SETS(names, type "<optlen>") }

/* @before and @after surround the family of types that the socket's messages have. */
#define ON_NETLINK(call, before, after) \
	{ WHEN(call, SELECT_BY_SOCKET, ALL, SOCKET_NETLINK_ROUTE), before " route_" after }, \
	{ WHEN(call, SELECT_BY_SOCKET, ALL, SOCKET_NETLINK), before " netlink_" after }

#define CREATES (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))
#define NO_DEVICE 0, S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO, S_IFSOCK

#ifdef __aarch64__
#define CLONE_TAIL "address tls, address child_tidptr"
#else
#define CLONE_TAIL "address child_tidptr, address tls"
#endif

const struct syscall_variant syscall_variants[] = {
	FUTEX(", uint val", FUTEX_WAKE),
	FUTEX(", uint val, in timespec utime", FUTEX_WAIT, FUTEX_LOCK_PI, FUTEX_LOCK_PI2),
	FUTEX(", uint val, in timespec utime, address uaddr2, futex_bits val3",
	      FUTEX_WAIT_BITSET, FUTEX_WAIT_REQUEUE_PI),
	FUTEX(", uint val, uint utime, address uaddr2, hex val3",
	      FUTEX_REQUEUE, FUTEX_CMP_REQUEUE, FUTEX_CMP_REQUEUE_PI, FUTEX_WAKE_OP),
	FUTEX(", uint val, address utime, address uaddr2, futex_bits val3", FUTEX_WAKE_BITSET),
	FUTEX("", FUTEX_UNLOCK_PI, FUTEX_TRYLOCK_PI),

	FCNTL(" = fd_flags", F_GETFD),
	FCNTL(", fd_flags arg", F_SETFD),
	FCNTL(" = open_flags", F_GETFL),
	FCNTL(", open_flags arg", F_SETFL),
	FCNTL(", int arg = fd", F_DUPFD, F_DUPFD_CLOEXEC),
	FCNTL(", in flock arg", F_SETLK, F_SETLKW, F_OFD_SETLK, F_OFD_SETLKW),
	FCNTL(", inout flock arg", F_GETLK, F_OFD_GETLK),
	FCNTL(", int arg", F_SETOWN, F_SETPIPE_SZ),
	FCNTL("", F_GETPIPE_SZ, F_GETOWN),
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
	IOCTL(", terminal_queue arg", TCFLSH),
	IOCTL(", terminal_flow arg", TCXONC),
	IOCTL(", int arg", TCSBRK, TIOCSCTTY),
	IOCTL(", open_flags arg = fd", TIOCGPTPEER),
	IOCTL(", out u64 arg", BLKGETSIZE64),
	IOCTL(", out hex arg", FS_IOC_GETFLAGS),
	IOCTL(", in hex arg", FS_IOC_SETFLAGS),
	IOCTL(", fd arg", FICLONE),
	IOCTL(", in file_clone_range arg", FICLONERANGE),
	IOCTL(", update interface_number arg", SIOCGIFINDEX, SIOCGIFMTU),
	IOCTL(", update interface_name arg", SIOCGIFNAME),
	IOCTL(", update interface_flags arg", SIOCGIFFLAGS),
	IOCTL(", in interface_new_flags arg", SIOCSIFFLAGS),
	IOCTL(", update interface_address arg", SIOCGIFADDR, SIOCGIFNETMASK),

	PRCTL(", string arg2", PR_SET_NAME),
	PRCTL(", out text<16> arg2", PR_GET_NAME),
	PRCTL(", signal:long arg2", PR_SET_PDEATHSIG),
	PRCTL(", out signal arg2", PR_GET_PDEATHSIG),
	PRCTL(", out int arg2", PR_GET_CHILD_SUBREAPER),
	PRCTL(", capability:long arg2", PR_CAPBSET_READ, PR_CAPBSET_DROP),
	PRCTL(", long arg2", PR_SET_DUMPABLE, PR_SET_KEEPCAPS, PR_SET_TIMERSLACK, PR_SET_PTRACER,
	      PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS, PR_SET_TIMING, PR_SET_TSC),
	PRCTL(", hexlong arg2", PR_SET_SECUREBITS),
	PRCTL(", out int arg2", PR_GET_TSC),
	PRCTL(", ambient_op:long arg2, capability:long arg3, hexlong arg4, hexlong arg5",
	      PR_CAP_AMBIENT),
	PRCTL("", PR_GET_DUMPABLE, PR_GET_KEEPCAPS, PR_GET_SECCOMP, PR_GET_SECUREBITS,
	      PR_GET_TIMERSLACK, PR_GET_NO_NEW_PRIVS, PR_GET_TIMING, PR_TASK_PERF_EVENTS_DISABLE,
	      PR_TASK_PERF_EVENTS_ENABLE),

	KEYCTL("", KEYCTL_SESSION_TO_PARENT),
	KEYCTL(", string arg2", KEYCTL_JOIN_SESSION_KEYRING),
	KEYCTL(", key arg2", KEYCTL_REVOKE, KEYCTL_CLEAR, KEYCTL_INVALIDATE, KEYCTL_ASSUME_AUTHORITY),
	KEYCTL(", key arg2, key arg3", KEYCTL_LINK, KEYCTL_UNLINK),
	KEYCTL(", key arg2, uint arg3", KEYCTL_GET_KEYRING_ID, KEYCTL_SET_TIMEOUT),
	KEYCTL(", key arg2, hex arg3", KEYCTL_SETPERM),
	KEYCTL(", key arg2, id arg3, id arg4", KEYCTL_CHOWN),
	KEYCTL(", key arg2, address arg3, ulong arg4", KEYCTL_UPDATE, KEYCTL_DESCRIBE, KEYCTL_READ,
	       KEYCTL_GET_SECURITY),

	{ WHEN("ptrace", 0, ALL, PTRACE_TRACEME), "ptrace_request:long request" },
	{ WHEN("ptrace", 0, ALL, PTRACE_ATTACH, PTRACE_KILL, PTRACE_INTERRUPT, PTRACE_LISTEN),
	  "ptrace_request:long request, int pid" },
	{ WHEN("kcmp", 2, ALL, KCMP_VM, KCMP_FILES, KCMP_FS, KCMP_SIGHAND, KCMP_IO, KCMP_SYSVSEM),
	  "int pid1, int pid2, kcmp_type type" },
	{ WHEN("reboot", 2, ALL, LINUX_REBOOT_CMD_RESTART, LINUX_REBOOT_CMD_HALT,
	       LINUX_REBOOT_CMD_CAD_ON, LINUX_REBOOT_CMD_CAD_OFF, LINUX_REBOOT_CMD_POWER_OFF,
	       LINUX_REBOOT_CMD_SW_SUSPEND, LINUX_REBOOT_CMD_KEXEC),
	  "hex magic1, hex magic2, hex cmd" },
	{ WHEN("quotactl", 0, ~SUBCMDMASK, QUOTA(Q_SYNC), QUOTA(Q_QUOTAOFF)), "hex cmd, path special" },
	{ WHEN("quotactl_fd", 1, ~SUBCMDMASK, QUOTA(Q_SYNC), QUOTA(Q_QUOTAOFF)), "fd fd, hex cmd" },
	{ WHEN("personality", 0, ALL, ALL) /* only asks */, "hex personality = personality:long" },
	{ WHEN("arch_prctl", 0, ALL, 0x1011) /* ARCH_GET_CPUID */, "arch_option option" },

	GET_LEVEL(SOL_SOCKET, "socket_option"),
	GET_LEVEL(IPPROTO_TCP, "tcp_option"),
	GET_LEVEL(IPPROTO_IP, "ip_option"),
	GET_LEVEL(IPPROTO_IPV6, "ipv6_option"),
	GET_LEVEL(IPPROTO_UDP, "udp_option"),
	GET_LEVEL(SOL_NETLINK, "netlink_option"),
	SET_LEVEL(SOL_SOCKET, "socket_option"),
	SET_LEVEL(IPPROTO_TCP, "tcp_option"),
	SET_LEVEL(IPPROTO_IP, "ip_option"),
	SET_LEVEL(IPPROTO_IPV6, "ipv6_option"),
	SET_LEVEL(IPPROTO_UDP, "udp_option"),
	SET_LEVEL(SOL_NETLINK, "netlink_option"),

	GET("socket_option", "error_option", SO_ERROR),
	GET("socket_option", "type_option", SO_TYPE),
	GET("socket_option", "family_option", SO_DOMAIN),
	GET("socket_option", "credentials", SO_PEERCRED),
	GET("socket_option", "timeval", SO_RCVTIMEO, SO_SNDTIMEO, SO_RCVTIMEO_NEW, SO_SNDTIMEO_NEW),
	GET("socket_option", "linger", SO_LINGER),
	GET("socket_option", "text", SO_BINDTODEVICE, SO_PEERSEC),
	GET("socket_option", "sockaddr", SO_PEERNAME),
	GET("socket_option", "u64", SO_COOKIE, SO_NETNS_COOKIE),
	{ WHEN("get socket_option", 2, ALL, SO_PEERGROUPS), GETS("socket_option", "id[*optlen/4]") },
	{ WHEN("get socket_option", 2, ALL, SO_MEMINFO), GETS("socket_option", "uint[*optlen/4]") },
	/* Its length counts instructions. */
	{ WHEN("get socket_option", 2, ALL, SO_GET_FILTER),
	  GETS("filter_query", "sock_filter[*optlen]") },
	GET("tcp_option", "tcp_info", TCP_INFO),
	GET("tcp_option", "text", TCP_CONGESTION, TCP_ULP),
	GET("ip_option", "ip_address", IP_MULTICAST_IF),
	/* Only whole words are written. */
	{ WHEN("get netlink_option", 2, ALL, NETLINK_LIST_MEMBERSHIPS),
	  GETS("netlink_option", "hex[*optlen/4]") },

	SET("socket_option", "timeval", SO_RCVTIMEO, SO_SNDTIMEO, SO_RCVTIMEO_NEW, SO_SNDTIMEO_NEW),
	SET("socket_option", "linger", SO_LINGER),
	SET("socket_option", "text", SO_BINDTODEVICE),
	SET("socket_option", "sock_fprog", SO_ATTACH_FILTER, SO_ATTACH_REUSEPORT_CBPF),
	SET("tcp_option", "text", TCP_CONGESTION, TCP_ULP),
	SET("ip_option", "ipv4_membership", IP_ADD_MEMBERSHIP, IP_DROP_MEMBERSHIP),
	SET("ipv6_option", "ipv6_membership", IPV6_JOIN_GROUP, IPV6_LEAVE_GROUP),

	ON_NETLINK("sendto", "fd fd, in",
		   "buffer<len> buff, ulong len, message_flags flags, "
		   "in sockaddr<addr_len> addr, int addr_len = bytes"),
	ON_NETLINK("recvfrom", "fd fd, out",
		   "buffer<ret:size> ubuf, ulong size, message_flags flags, "
		   "out sockaddr<*addr_len> addr, inout int addr_len = bytes"),
	ON_NETLINK("sendmsg", "fd fd, in", "msghdr msg, message_flags flags = bytes"),
	ON_NETLINK("recvmsg", "fd fd, fill", "received_msghdr msg, message_flags flags = bytes"),
	ON_NETLINK("sendmmsg", "fd fd, update", "mmsghdr[ret:vlen] mmsg, uint vlen, message_flags flags"),
	ON_NETLINK("recvmmsg", "fd fd, fill",
		   "received_mmsghdr[ret:vlen] mmsg, uint vlen, message_flags flags, "
		   "inout timespec timeout"),

	/* Last arguments that only some flags give a meaning. */
	{ WHEN("open", 1, CREATES, 0), "path filename, open_flags flags = fd", .both_abis = true },
	{ WHEN("openat", 2, CREATES, 0), "dirfd dfd, path filename, open_flags flags = fd",
	  .both_abis = true },
	{ WHEN("mq_open", 1, O_CREAT, 0), "string u_name, open_flags oflag = fd",
	  .both_abis = true },
	{ WHEN("mknod", 1, S_IFMT, NO_DEVICE), "path filename, mode mode", .both_abis = true },
	{ WHEN("mknodat", 2, S_IFMT, NO_DEVICE), "dirfd dfd, path filename, mode mode",
	  .both_abis = true },
	{ WHEN("mremap", 3, MREMAP_FIXED | MREMAP_DONTUNMAP, 0),
	  "address addr, ulong old_len, ulong new_len, mremap_flags:long flags = address",
	  .both_abis = true },
	{ WHEN("membarrier", 1, MEMBARRIER_CMD_FLAG_CPU, 0), "membarrier_command cmd, hex flags",
	  .both_abis = true },

	{ WHEN("socket", 0, ALL, AF_NETLINK),
	  "family family, socket_type type, netlink_protocol protocol = fd" },
	{ WHEN("socket", 0, ALL, AF_INET, AF_INET6),
	  "family family, socket_type type, ip_protocol protocol = fd" },

	/* The event of a removal is not read, and may be any pointer. */
	{ WHEN("epoll_ctl", 1, ALL, EPOLL_CTL_DEL), "fd epfd, epoll_op op, fd fd, address event" },

	/* The descriptor of an anonymous mapping is ignored, and so is its path. */
	{ WHEN("mmap", 3, 0x20, 0x20) /* MAP_ANONYMOUS */,
	  "address addr, ulong len, protection:long prot, map_flags:long flags, int fd, "
	  "ulong off = address" },

	{ WHEN("clone", 0, CLONE_PARENT_SETTID | CLONE_PIDFD, CLONE_PARENT_SETTID, CLONE_PIDFD),
	  "clone_flags clone_flags, address newsp, found int parent_tidptr, " CLONE_TAIL },

	BPF("in", "element", "", BPF_MAP_LOOKUP_ELEM, BPF_MAP_UPDATE_ELEM,
	    BPF_MAP_LOOKUP_AND_DELETE_ELEM),
	BPF("in", "delete", "", BPF_MAP_DELETE_ELEM),
	BPF("in", "next_key", "", BPF_MAP_GET_NEXT_KEY),
	BPF("inout", "batch", "", BPF_MAP_LOOKUP_BATCH, BPF_MAP_LOOKUP_AND_DELETE_BATCH,
	    BPF_MAP_UPDATE_BATCH, BPF_MAP_DELETE_BATCH),
	BPF("in", "map", " = fd", BPF_MAP_CREATE),
	BPF("in", "freeze", "", BPF_MAP_FREEZE),
	BPF("in", "program", " = fd", BPF_PROG_LOAD),
	BPF("in", "object", "", BPF_OBJ_PIN),
	BPF("in", "object", " = fd", BPF_OBJ_GET),
	BPF("in", "attach", "", BPF_PROG_ATTACH, BPF_PROG_DETACH),
	BPF("inout", "test", "", BPF_PROG_TEST_RUN),
	BPF("update", "next_id", "", BPF_PROG_GET_NEXT_ID, BPF_MAP_GET_NEXT_ID, BPF_BTF_GET_NEXT_ID,
	    BPF_LINK_GET_NEXT_ID),
	BPF("in", "prog_id", " = fd", BPF_PROG_GET_FD_BY_ID),
	BPF("in", "map_id", " = fd", BPF_MAP_GET_FD_BY_ID),
	BPF("in", "btf_id", " = fd", BPF_BTF_GET_FD_BY_ID),
	BPF("in", "link_id", " = fd", BPF_LINK_GET_FD_BY_ID),
	BPF("inout", "info", "", BPF_OBJ_GET_INFO_BY_FD),
	BPF("inout", "query", "", BPF_PROG_QUERY),
	BPF("in", "tracepoint", " = fd", BPF_RAW_TRACEPOINT_OPEN),
	BPF("in", "btf", " = fd", BPF_BTF_LOAD),
	BPF("inout", "task_fd", "", BPF_TASK_FD_QUERY),
	BPF("in", "link", " = fd", BPF_LINK_CREATE),
	BPF("in", "link_update", "", BPF_LINK_UPDATE),
	BPF("in", "link_detach", "", BPF_LINK_DETACH),
	BPF("in", "stats", " = fd", BPF_ENABLE_STATS),
	BPF("in", "iterator", " = fd", BPF_ITER_CREATE),
	BPF("in", "bind", "", BPF_PROG_BIND_MAP),

	MSGCTL(", out msqid64_ds buf", IPC_STAT, MSG_STAT, MSG_STAT_ANY),
	MSGCTL(", in msg_settings buf", IPC_SET),
	MSGCTL(", out msginfo buf", IPC_INFO, MSG_INFO),
	MSGCTL("", IPC_RMID),
	SHMCTL(", out shmid64_ds buf", IPC_STAT, SHM_STAT, SHM_STAT_ANY),
	SHMCTL(", in shm_settings buf", IPC_SET),
	SHMCTL(", out shminfo64 buf", IPC_INFO),
	SHMCTL(", out shm_info buf", SHM_INFO),
	SHMCTL("", IPC_RMID, SHM_LOCK, SHM_UNLOCK),
	SEMCTL(", out semid64_ds arg", IPC_STAT, SEM_STAT, SEM_STAT_ANY),
	SEMCTL(", in sem_settings arg", IPC_SET),
	SEMCTL(", out seminfo arg", IPC_INFO, SEM_INFO),
	SEMCTL(", int arg", SETVAL),
	SEMCTL("", IPC_RMID, GETVAL, GETPID, GETNCNT, GETZCNT),

	{ WHEN("fsconfig", 1, ALL, FSCONFIG_SET_BINARY),
	  "fd fd, fsconfig_command cmd, string _key, in bytes<aux> _value, int aux" },
	{ WHEN("seccomp", 0, ALL, SECCOMP_SET_MODE_FILTER),
	  "seccomp_op op, hex flags, in sock_fprog uargs" },
	{ WHEN("landlock_add_rule", 1, ALL, 1) /* LANDLOCK_RULE_PATH_BENEATH */,
	  "fd ruleset_fd, landlock_rule rule_type, in landlock_path_beneath_attr rule_attr, hex flags" },
	{ WHEN("syslog", 0, ALL, 2, 3, 4) /* the three ways to read */,
	  "int type, out bytes<ret> buf, int len" },
	{ WHEN("syslog", 0, ALL, 0, 1, 5, 6, 7, 9, 10) /* those without a buffer or a level */,
	  "int type" },
	{ 0 },
};
/* clang-format on */
