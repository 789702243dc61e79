/*
 * values FAMILY...: makes calls whose values are easy to show wrongly, and prints the line that
 * kt-script --strace must give for each. A * stands for anything.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/kcmp.h>
#include <linux/keyctl.h>
#include <linux/perf_event.h>
#include <linux/rtnetlink.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/predict.h"

/* Two pages, of which the second is unmapped. Returns where the first ends. */
static char *edge(void)
{
	char *pages =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	munmap(pages + PAGE, PAGE);
	return pages + PAGE;
}

static void ignored(void)
{
	struct pollfd stale[2] = { { 0, POLLIN, POLLHUP }, { 1, POLLOUT, POLLERR } };
	unsigned long set = 0xf2, mask = 1 << (SIGINT - 1), pack[2] = { (unsigned long)&mask, 8 };
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_1, 0 };
	struct __user_cap_data_struct sets[2];
	int fd = CALL(openat, AT_FDCWD, "file", O_RDWR | O_CREAT, 0600);

	EXPECT("openat(AT_FDCWD*, \"file\", O_RDWR|O_CREAT, 0600) = *");
	CALL(openat, AT_FDCWD, "file", O_RDONLY, 0777);
	EXPECT("openat(AT_FDCWD*, \"file\", O_RDONLY) = *");
	CALL(mknodat, AT_FDCWD, "fifo", S_IFIFO | 0600, 0x1234);
	EXPECT("mknodat(AT_FDCWD*, \"fifo\", S_IFIFO|0600) = 0");
	CALL(mremap, edge() - PAGE, PAGE, PAGE, 0L, 0x1234L);
	EXPECT("mremap(*, %zu, %zu, 0) = *", PAGE, PAGE);
	CALL(fcntl, fd, F_SETLK, &(struct flock){ .l_type = F_RDLCK, .l_pid = 77 });
	EXPECT("fcntl(*, F_SETLK, { .l_type: F_RDLCK, .l_whence: SEEK_SET, .l_start: 0, .l_len: 0 }) = 0");
	CALL(pselect6, 2, NULL, NULL, &set, &(struct timespec){ 0 }, pack);
	EXPECT("pselect6(2, NULL, NULL, [1] => [], *, { .p: [SIGINT], .size: 8 }) = 0");
	CALL(capget, &header, sets);
	EXPECT("capget(*, [{ .effective: %#x, .permitted: %#x, .inheritable: %#x }]) = 0",
	       sets->effective, sets->permitted, sets->inheritable);
	CALL(recvmsg, fd, &(struct msghdr){ .msg_flags = MSG_EOR }, 0);
	EXPECT("recvmsg(*, .msg_controllen: 0 }, 0) = -1 ENOTSOCK *");
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1, 1 });
	CALL(ppoll, stale, 2, NULL, NULL, 8L);
	EXPECT("ppoll([{ .fd: 0*, .events: POLLIN }, { .fd: 1*, .events: POLLOUT }], 2, NULL, NULL, 8) = -1 EINVAL *");
}

/* The registers that these calls ignore hold junk. */
static void unused(void)
{
	const long junk = 0x5a5a5a5a;
	int word = 1, zero = open("/dev/zero", O_RDONLY);
	char byte;

	CALL(preadv, zero, &(struct iovec){ &byte, 1 }, 1L, 3L, junk);
	EXPECT("preadv(*], 1, 3, 0) = 1");
	CALL(futex, &word, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, junk, 6);
	EXPECT("futex(*, 0, NULL, NULL, 0x6) = -1 EAGAIN *");
	CALL(futex, &word, FUTEX_WAKE_BITSET, 1, junk, junk, 6);
	EXPECT("futex(*, FUTEX_WAKE_BITSET, 1, NULL, NULL, 0x6) = 0");
	CALL(futex, &word, FUTEX_REQUEUE, 1, 2L, &word, junk);
	EXPECT("futex(*, FUTEX_REQUEUE, 1, 2, %p, 0) = 0", &word);
	CALL(clone, (long)CLONE_SIGHAND, 0L, junk, junk, junk);
	EXPECT("clone(CLONE_SIGHAND, NULL, NULL, NULL, NULL) = -1 EINVAL *");
	CALL(clone, (long)(CLONE_SIGHAND | CLONE_SETTLS), 0L, junk, 0x10L, 0x10L);
	EXPECT("clone(*, NULL, NULL, *0x10*) = -1 EINVAL *");
	CALL(ptrace, (long)PTRACE_INTERRUPT, -1, junk, junk);
	EXPECT("ptrace(PTRACE_INTERRUPT, -1) = -1 *");
	CALL(kcmp, -1, -1, KCMP_VM, junk, junk);
	EXPECT("kcmp(-1, -1, KCMP_VM) = -1 *");
	CALL(keyctl, KEYCTL_REVOKE, 0, junk, junk, junk);
	EXPECT("keyctl(KEYCTL_REVOKE, 0) = -1 *");
}

static void do_nothing(int signal)
{
	(void)signal;
}

static void names(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, 64);
	sigprocmask(SIG_SETMASK, &set, NULL);
	signal(40, do_nothing);
	kill(getpid(), 40);
	EXPECT("kill(%d, SIGRT_8) = 0", getpid());
	EXPECT("rt_sigreturn([SIGHUP, SIGRT_32]) = 0");
	CALL(ioprio_set, 1, 0, 2 << 13 | 5);
	EXPECT("ioprio_set(IOPRIO_WHO_PROCESS, 0, IOPRIO_CLASS_BE|5) = 0");
}

/* For trace.decode_fds: descriptors that are not at the start of their struct. */
static void members(void)
{
	int zero = open("/dev/zero", O_RDONLY), null = open("/dev/null", O_RDONLY);
	struct iocb first = { .aio_fildes = zero, .aio_resfd = null };
	struct iocb second = { .aio_fildes = null,
			       .aio_flags = IOCB_FLAG_RESFD,
			       .aio_resfd = zero };
	union bpf_attr attr = { .pathname = (unsigned long)"absent/pin", .bpf_fd = zero };
	siginfo_t info = { .si_signo = SIGIO, .si_code = POLL_IN };

	CALL(io_submit, 0L, 2L, (struct iocb *[]){ &first, &second });
	EXPECT("io_submit(*.aio_fildes: %d</dev/zero>, *.aio_flags: 0 }, { *.aio_fildes: %d</dev/null>, *.aio_resfd: %d</dev/zero> }]) = -1 *",
	       zero, null, zero);
	CALL(bpf, BPF_OBJ_PIN, &attr, 16);
	EXPECT("bpf(BPF_OBJ_PIN, { .pathname: \"absent/pin\", .bpf_fd: %d</dev/zero>, *", zero);
	info.si_fd = null;
	CALL(rt_sigqueueinfo, getpid(), 0, &info);
	EXPECT("rt_sigqueueinfo(*.si_fd: %d</dev/null> }) = 0", null);
}

static void widths(void)
{
	int fd = open("file", O_RDWR | O_CREAT, 0600);
	char *end = edge(), byte;
	struct stat status;

	CALL(preadv2, fd, &(struct iovec){ &byte, 1 }, 1L, -1L, 0L, 0);
	EXPECT("preadv2(*, 1, -1, 0, 0) = 0");
	CALL(mkdirat, AT_FDCWD, ".", 0xffff0000U | 0700);
	EXPECT("mkdirat(AT_FDCWD*, \".\", 0700) = -1 EEXIST *");
	CALL(mprotect, end - PAGE, PAGE, 1L << 40 | PROT_READ);
	EXPECT("mprotect(*, PROT_READ|0x10000000000) = -1 EINVAL *");
	CALL(fchown, -1, 4000000000U, -1);
	EXPECT("fchown(-1, 4000000000, -1) = -1 EBADF *");
	futimens(fd, (struct timespec[]){ { -5, 0 }, { -86400, 0 } });
	CALL(fstat, fd, &status);
	EXPECT("fstat(*, .st_atime: -5, *, .st_mtime: -86400, *) = 0");
	memset(end - 4, 'x', 4);
	CALL(write, fd, end - 4, 20L);
	EXPECT("write(*, \"xxxx\"..., 20) = *");
	CALL(ioctl, fd, _IOWR(0xf3, 0x21, long), 0L);
	EXPECT("ioctl(*, _IOC(_IOC_READ|_IOC_WRITE, 0xf3, 0x21, 0x8), 0) = -1 *");
}

static void unions(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = SIGUSR1,
				  .sigev_value.sival_ptr = &event };
	union bpf_attr attr = { .map_fd = -1, .key = 0x1000, .next_key = 0x2000 };
	int timer, ends[2], child;
	siginfo_t info;
	sigset_t set;

	sigfillset(&set);
	sigprocmask(SIG_BLOCK, &set, NULL);
	sigqueue(getpid(), SIGUSR1, (union sigval){ .sival_ptr = (void *)42 });
	sigwaitinfo(&set, &info);
	EXPECT("rt_sigtimedwait(*.si_code: SI_QUEUE, .si_pid: %d, .si_uid: %d, .si_int: 42 }*",
	       getpid(), getuid());
	CALL(timer_create, CLOCK_MONOTONIC, &event, &timer);
	CALL(timer_settime, timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
	sigwaitinfo(&set, &info);
	EXPECT("rt_sigtimedwait(*.si_code: SI_TIMER, .si_timerid: %d, .si_overrun: 0, .si_ptr: %p }*",
	       timer, &event);
	CALL(pipe2, ends, 0);
	fcntl(ends[0], F_SETOWN, getpid());
	fcntl(ends[0], F_SETSIG, SIGUSR2);
	fcntl(ends[0], F_SETFL, O_ASYNC);
	CALL(write, ends[1], "x", 1L);
	sigwaitinfo(&set, &info);
	EXPECT("rt_sigtimedwait(*.si_code: POLL_IN, .si_band: POLLIN|POLLRDNORM, .si_fd: %d* }*",
	       ends[0]);
	child = fork();
	if (!child)
		_exit(9);
	sigwaitinfo(&set, &info);
	EXPECT("rt_sigtimedwait(*.si_code: CLD_EXITED, .si_pid: %d, *, .si_status: 9, .si_utime: *",
	       child);
	CALL(perf_event_open,
	     &(struct perf_event_attr){ .size = 72, .freq = 1, .sample_freq = 99, .config1 = 5 }, 0,
	     -1, -1, -1L);
	EXPECT("perf_event_open(*.sample_freq: 99, *.wakeup_events: 0, *.config1: 5, .config2: 0 }, *");
	CALL(bpf, BPF_MAP_GET_NEXT_KEY, &attr, sizeof(attr));
	EXPECT("bpf(BPF_MAP_GET_NEXT_KEY, { .map_fd: -1, .key: 0x1000, .next_key: 0x2000 }, *");
	attr = (union bpf_attr){ .pathname = (unsigned long)"absent" };
	CALL(bpf, BPF_OBJ_GET, &attr, 16);
	EXPECT("bpf(BPF_OBJ_GET, { .pathname: \"absent\", .bpf_fd: 0*, .file_flags: 0 }, 16) = -1 *");
	attr = (union bpf_attr){ .link_detach.link_fd = -1 };
	CALL(bpf, BPF_LINK_DETACH, &attr, 4);
	EXPECT("bpf(BPF_LINK_DETACH, { .link_detach: { .link_fd: -1 } }, 4) = -1 *");
}

static void options(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	struct sock_filter filter[2] = { { 6, 0, 0, 0xffff }, { 6, 0, 0, 0 } };
	int udp = socket(AF_INET, SOCK_DGRAM, 0), tcp = socket(AF_INET, SOCK_STREAM, 0), pair[2];
	socklen_t length = sizeof(address);
	char room[512];

	/* Its port is taken, but nothing listens there. */
	CALL(bind, tcp, &address, length);
	CALL(getsockname, tcp, &address, &length);

	int client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);

	CALL(connect, client, &address, length);
	CALL(ppoll, &(struct pollfd){ client, POLLOUT, 0 }, 1, NULL, NULL, 8L);
	getsockopt(client, SOL_SOCKET, SO_ERROR, room, &(socklen_t){ 4 });
	EXPECT("getsockopt(*, SOL_SOCKET, SO_ERROR, [ECONNREFUSED], [4]) = 0");
	getsockopt(tcp, SOL_TCP, TCP_INFO, room, &(socklen_t){ 2 });
	EXPECT("getsockopt(*, SOL_TCP, TCP_INFO, { .tcpi_state: TCP_CLOSE, .tcpi_ca_state: 0 }, [2]) = 0");
	setsockopt(tcp, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 7 }, 8);
	EXPECT("setsockopt(*, SOL_SOCKET, SO_LINGER, { .l_onoff: 1, .l_linger: 7 }, 8) = 0");
	setsockopt(udp, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 5, 0 }, 16);
	EXPECT("setsockopt(*, SOL_SOCKET, SO_RCVTIMEO, { .tv_sec: 5, .tv_usec: 0 }, 16) = 0");
	setsockopt(udp, SOL_SOCKET, SO_ATTACH_FILTER, &(struct sock_fprog){ 2, filter }, 16);
	EXPECT("setsockopt(*, { .len: 2, .filter: [{ .code: 0x6, *, .k: 0xffff }, { *, .k: 0 }] }, 16) = 0");
	getsockopt(udp, SOL_SOCKET, SO_GET_FILTER, room, &(socklen_t){ 2 });
	EXPECT("getsockopt(*, SO_GET_FILTER, [{ .code: 0x6, *, .k: 0xffff }, { *, .k: 0 }], [2]) = 0");
	CALL(socketpair, AF_UNIX, SOCK_DGRAM, 0, pair);
	getsockopt(pair[0], SOL_SOCKET, SO_PEERCRED, room, &(socklen_t){ 12 });
	EXPECT("getsockopt(*, SO_PEERCRED, { .pid: %d, .uid: %d, .gid: %d }, [12]) = 0", getpid(),
	       getuid(), getgid());
}

static void control(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	union {
		struct cmsghdr header;
		char bytes[128];
	} room = { { CMSG_LEN(2 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	char byte = 'x';
	struct iovec data = { &byte, 1 };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &room,
				  .msg_controllen = CMSG_SPACE(2 * sizeof(int)) };
	int udp = socket(AF_INET, SOCK_DGRAM, 0), pair[2];

	CALL(socketpair, AF_UNIX, SOCK_DGRAM, 0, pair);
	setsockopt(pair[1], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, 4);
	memcpy(CMSG_DATA(&room.header), pair, sizeof(pair));
	sendmsg(pair[0], &message, 0);
	EXPECT("sendmsg(*.cmsg_type: SCM_RIGHTS, .cmsg_data: [%d*, %d*] }]*", pair[0], pair[1]);
	message.msg_controllen = sizeof(room);
	CALL(recvmsg, pair[1], &message, 0);
	EXPECT("recvmsg(*SCM_CREDENTIALS, .cmsg_data: { .pid: %d, * } }, { *SCM_RIGHTS*", getpid());

	/* The second has too many buffers, so the call ends before it. */
	struct mmsghdr two[2] = { { { .msg_iov = &data, .msg_iovlen = 1 }, 77 },
				  { { .msg_iovlen = 9999 }, 77 } };

	sendmmsg(pair[0], two, 2, 0);
	EXPECT("sendmmsg(*.msg_iovlen: 9999, *.msg_flags: 0 } }] => [{ *, .msg_len: 1 }], 2, 0) = 1");
	CALL(bind, udp, &address, sizeof(address));
	CALL(getsockname, udp, &address, &(socklen_t){ sizeof(address) });
	setsockopt(udp, SOL_IP, IP_PKTINFO, &(int){ 1 }, 4);
	CALL(sendto, udp, "x", 1L, 0, &address, sizeof(address));
	EXPECT("sendto(*, \"x\", 1, 0, 127.0.0.1:*");
	message.msg_controllen = sizeof(room);
	CALL(recvmsg, udp, &message, 0);
	EXPECT("recvmsg(*IP_PKTINFO, .cmsg_data: { .ipi_ifindex: 1, *, .ipi_addr: 127.0.0.1 } }]*");
}

/* Asks only about the loopback device, and about one that does not exist. */
static void netlink(void)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
	} request = { { sizeof(request), RTM_GETLINK, NLM_F_REQUEST, 7, 0 }, { .ifi_index = 1 } };
	static char answer[8192];
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);

	EXPECT("socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE) = *");
	send(fd, &request, sizeof(request), 0);
	EXPECT("sendto(*, [{ .nlmsg_len: 32, .nlmsg_type: RTM_GETLINK, .nlmsg_flags: NLM_F_REQUEST, .nlmsg_seq: 7, *.ifi_index: 1, *");
	CALL(recvmsg, fd,
	     &(struct msghdr){ .msg_iov = &(struct iovec){ answer, sizeof(answer) },
			       .msg_iovlen = 1 },
	     0);
	EXPECT("recvmsg(*RTM_NEWLINK*ARPHRD_LOOPBACK*{ .nla_len: 7, .nla_type: IFLA_IFNAME, .data: \"lo\" }*IFLA_ADDRESS, .data: 00:00:00:00:00:00 }*");
	request.link.ifi_index = INT32_MAX;
	send(fd, &request, sizeof(request), 0);
	recv(fd, answer, sizeof(answer), 0);
	EXPECT("recvfrom(*NLMSG_ERROR, *, .error: ENODEV, .msg: { .nlmsg_len: 32, .nlmsg_type: RTM_GETLINK, *");
}

/* Without NLM_F_REQUEST the kernel passes over a message. */
static void nested(void)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
		struct rtattr info, kind;
		char name[8];
	} request = { .header = { .nlmsg_len = sizeof(request), .nlmsg_type = RTM_NEWLINK },
		      .info = { 16, IFLA_LINKINFO | NLA_F_NESTED },
		      .kind = { 9, IFLA_INFO_KIND },
		      .name = "veth" };
	struct iovec data = { &request, sizeof(request) };
	struct mmsghdr message = { .msg_hdr = { .msg_iov = &data, .msg_iovlen = 1 } };

	sendmmsg(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), &message, 1, 0);
	EXPECT("sendmmsg(*IFLA_LINKINFO|NLA_F_NESTED, .data: [{ .nla_len: 9, .nla_type: IFLA_INFO_KIND, .data: \"veth\" }] }]*.msg_len: 48 }], 1, 0) = 1");
}

static void ipc(void)
{
	struct msqid_ds queue_status;
	struct semid_ds set_status;
	struct shmid_ds memory_status;
	int queue = msgget(IPC_PRIVATE, 0600), set = semget(IPC_PRIVATE, 3, 0600);
	int memory = shmget(IPC_PRIVATE, 100, IPC_CREAT | 0600);

	EXPECT("shmget(IPC_PRIVATE, 100, IPC_CREAT|0600) = %d", memory);
	msgctl(queue, IPC_STAT, &queue_status);
	queue_status.msg_qbytes = 99;
	msgctl(queue, IPC_SET, &queue_status);
	EXPECT("msgctl(%d, IPC_SET, { .msg_perm: { .uid: %d, .gid: %d, .mode: 0600 }, .msg_qbytes: 99 }) = 0",
	       queue, getuid(), getgid());
	semctl(set, 1, SETVAL, 5);
	EXPECT("semctl(%d, 1, SETVAL, 5) = 0", set);
	semctl(set, 0, IPC_STAT, &set_status);
	EXPECT("semctl(%d, 0, IPC_STAT, { .sem_perm: { .key: IPC_PRIVATE, *, .sem_nsems: 3 }) = 0",
	       set);
	shmctl(memory, IPC_STAT, &memory_status);
	EXPECT("shmctl(%d, IPC_STAT, { *, .shm_segsz: 100, * }) = 0", memory);
	msgctl(queue, IPC_RMID, NULL);
	semctl(set, 0, IPC_RMID);
	shmctl(memory, IPC_RMID, NULL);
	EXPECT("shmctl(%d, IPC_RMID) = 0", memory);
}

static void terminal(void)
{
	int fd = posix_openpt(O_RDWR | O_NOCTTY);
	struct termios settings;

	tcgetattr(fd, &settings);
	EXPECT("ioctl(*, TCGETS*, { *.c_cflag: B38400|CS8|CREAD, *");
	tcflush(fd, TCIOFLUSH);
	EXPECT("ioctl(*, TCFLSH, TCIOFLUSH) = 0");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} families[] = {
		{ "widths", widths },	  { "unions", unions },	  { "options", options },
		{ "control", control },	  { "netlink", netlink }, { "ipc", ipc },
		{ "terminal", terminal }, { "ignored", ignored }, { "unused", unused },
		{ "names", names },	  { "members", members }, { "nested", nested },
	};

	for (int arg = 1; arg < argc; arg++)
		for (size_t i = 0; i < sizeof(families) / sizeof(families[0]); i++)
			if (!strcmp(argv[arg], families[i].name))
				families[i].run();
	return 0;
}
