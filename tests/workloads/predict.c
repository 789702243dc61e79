/*
 * predict FAMILY: makes syscalls, and prints the line that `kt-script --strace` must show for each,
 * after the task's name. A * stands for what the program cannot know. It works in the current
 * folder.
 */
#undef _FORTIFY_SOURCE /* it would have every result checked, which the predictions do */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/openat2.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/predict.h"

#define EFAULT_TEXT "-1 EFAULT (Bad address)"

static char here[4096];

/* A descriptor as it is shown. Good for a few uses at a time. */
static const char *shown(int fd)
{
	static char texts[4][4200];
	static unsigned turn;
	char link[32], target[4096] = "", *text = texts[turn++ % 4];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, target, sizeof(target) - 1) < 0)
		abort();
	snprintf(text, sizeof(texts[0]), "%d<%s>", fd, target);
	return text;
}

static int create(const char *name)
{
	return open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
}

static void buffers(void)
{
	char got[100], first[3], second[50];
	int fd = CALL(openat, AT_FDCWD, "data", O_RDWR | O_CREAT | O_CLOEXEC, 0640);
	const char *file = shown(fd);

	EXPECT("openat(AT_FDCWD, \"data\", O_RDWR|O_CREAT|O_CLOEXEC, 0640) = %d<%s/data>", fd,
	       here);
	CALL(pwrite64, fd, "a\0b\0001\n\"\\\377", 9L, 0L);
	EXPECT("pwrite64(%s, \"a\\0b\\0001\\n\\\"\\\\\\377\", 9, 0) = 9", file);
	memset(got, 'x', sizeof(got));
	CALL(read, fd, got, sizeof(got));
	EXPECT("read(%s, \"a\\0b\\0001\\n\\\"\\\\\\377\", 100) = 9", file);
	CALL(read, fd, got, sizeof(got));
	EXPECT("read(%s, \"\", 100) = 0", file);
	CALL(read, -1, got, 5L);
	EXPECT("read(-1, %p, 5) = -1 EBADF (Bad file descriptor)", got);
	CALL(write, fd, "0123456789abcdefghijklmnopqrstuvwxyz", 36L);
	EXPECT("write(%s, \"0123456789abcdefghijklmnopqrstuv\"..., 36) = 36", file);
	CALL(pread64, fd, got, 32L, 9L);
	EXPECT("pread64(%s, \"0123456789abcdefghijklmnopqrstuv\", 32, 9) = 32", file);
	CALL(writev, fd, (struct iovec[]){ { "one", 3 }, { "", 0 }, { "two", 3 } }, 3L);
	EXPECT("writev(%s, [{ .iov_base: \"one\", .iov_len: 3 }, { .iov_base: \"\", .iov_len: 0 }, { .iov_base: \"two\", .iov_len: 3 }], 3) = 6",
	       file);
	CALL(lseek, fd, -5L, SEEK_END);
	EXPECT("lseek(%s, -5, SEEK_END) = 46", file);
	memset(second, 'x', sizeof(second));
	CALL(readv, fd, (struct iovec[]){ { first, 3 }, { second, 50 } }, 2L);
	EXPECT("readv(%s, [{ .iov_base: \"net\", .iov_len: 3 }, { .iov_base: \"wo\", .iov_len: 50 }], 2) = 5",
	       file);
	CALL(lseek, fd, (1L << 33) + 1, SEEK_SET);
	EXPECT("lseek(%s, 8589934593, SEEK_SET) = 8589934593", file);
}

static void files(void)
{
	char text[4096];
	struct stat status;
	struct statx extended;
	struct open_how how = { .flags = O_RDONLY | O_DIRECTORY, .resolve = RESOLVE_BENEATH };

	umask(0);
	CALL(mkdirat, AT_FDCWD, "caf\303\251 \033[0m", 01750);
	EXPECT("mkdirat(AT_FDCWD, \"caf\303\251 \\33[0m\", S_ISVTX|0750) = 0");
	mkdir("folder", 0700);
	ftruncate(create("folder/file"), 1234);
	CALL(newfstatat, AT_FDCWD, "folder/file", &status, AT_SYMLINK_NOFOLLOW);
	EXPECT("newfstatat(AT_FDCWD, \"folder/file\", { .st_dev: %lu, .st_ino: %lu, *.st_mode: S_IFREG|0600, *.st_size: 1234, *.st_mtime: %ld, .st_mtime_nsec: %ld, * }, AT_SYMLINK_NOFOLLOW) = 0",
	       status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
	CALL(newfstatat, AT_FDCWD, "absent", &status, 0);
	EXPECT("newfstatat(AT_FDCWD, \"absent\", %p, 0) = -1 ENOENT (No such file or directory)",
	       &status);
	CALL(statx, AT_FDCWD, "folder", 0, STATX_MODE | STATX_MTIME, &extended);
	EXPECT("statx(AT_FDCWD, \"folder\", 0, STATX_MODE|STATX_MTIME, { *.stx_mode: S_IFDIR|0700, *.stx_mtime: { .tv_sec: %lld, .tv_nsec: %u }, * }) = 0",
	       extended.stx_mtime.tv_sec, extended.stx_mtime.tv_nsec);
	symlink("target", "link");
	memset(text, 'x', sizeof(text));
	CALL(readlinkat, AT_FDCWD, "link", text, 100);
	EXPECT("readlinkat(AT_FDCWD, \"link\", \"target\", 100) = 6");
	CALL(getcwd, text, sizeof(text));
	EXPECT("getcwd(\"%s\", 4096) = %zu", here, strlen(here) + 1);

	int folder = CALL(openat2, AT_FDCWD, "folder", &how, sizeof(how));

	EXPECT("openat2(AT_FDCWD, \"folder\", { .flags: O_RDONLY|O_DIRECTORY, .mode: 000, .resolve: RESOLVE_BENEATH }, 24) = %s",
	       shown(folder));
	CALL(getdents64, folder, text, sizeof(text));
	EXPECT("getdents64(%s, [*{ .d_ino: %lu, .d_off: *, .d_reclen: 24, .d_type: DT_REG, .d_name: \"file\" }*], 4096) = 72",
	       shown(folder), status.st_ino);
	CALL(utimensat, folder, "file", (struct timespec[]){ { 1, 2 }, { 0, UTIME_OMIT } }, 0);
	EXPECT("utimensat(%s, \"file\", [{ .tv_sec: 1, .tv_nsec: 2 }, { .tv_sec: 0, .tv_nsec: UTIME_OMIT }], 0) = 0",
	       shown(folder));
	/* Too long to wait in the task's storage. */
	memset(text, '/', 4000);
	strcpy(text + 4000, "dev"); /* NOLINT(*.strcpy) */
	CALL(faccessat, AT_FDCWD, text, R_OK | X_OK);
	EXPECT("faccessat(AT_FDCWD, \"%s\", R_OK|X_OK) = 0", text);
}

static void descriptors(void)
{
	int fd = create("first"), other = create("other"), ends[2];

	CALL(fsync, fd);
	EXPECT("fsync(%d<%s/first>) = 0", fd, here);
	mkdir("a", 0700);
	rename("first", "a/second");
	CALL(fsync, fd);
	EXPECT("fsync(%d<%s/a/second>) = 0", fd, here);
	rename("a", "b>");
	unlink("b>/second");
	CALL(fsync, fd);
	EXPECT("fsync(%d<%s/b\\76/second (deleted)>) = 0", fd, here);
	CALL(dup3, other, fd, O_CLOEXEC);
	EXPECT("dup3(%d<%s/other>, %d<*/second (deleted)>, O_CLOEXEC) = %d<%s/other>", other, here,
	       fd, fd, here);
	CALL(close, fd);
	EXPECT("close(%d<%s/other>) = 0", fd, here);
	CALL(close, fd);
	EXPECT("close(%d) = -1 EBADF (Bad file descriptor)", fd);
	CALL(pipe2, ends, O_NONBLOCK);
	EXPECT("pipe2([%d, %d], O_NONBLOCK) = 0", ends[0], ends[1]);
	CALL(fcntl, ends[1], F_GETFL);
	EXPECT("fcntl(%s, F_GETFL) = O_WRONLY|O_NONBLOCK", shown(ends[1]));
	EXPECT("memfd_create(\"mine\", MFD_CLOEXEC) = %s", shown(CALL(memfd_create, "mine", 1)));
	EXPECT("eventfd2(0, 0) = %s", shown(CALL(eventfd2, 0, 0)));
	EXPECT("openat(AT_FDCWD, \"/\", O_RDONLY) = %ld</>", CALL(openat, AT_FDCWD, "/", 0, 0));
	EXPECT("openat(AT_FDCWD, \"/dev/null\", O_WRONLY) = %ld</dev/null>",
	       CALL(openat, AT_FDCWD, "/dev/null", O_WRONLY, 0));
}

static void commands(void)
{
	int fd = create("file"), ends[2], number = 7;
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 5, .l_len = 10 };
	char name[16];

	CALL(fcntl, fd, F_SETFD, FD_CLOEXEC);
	EXPECT("fcntl(%s, F_SETFD, FD_CLOEXEC) = 0", shown(fd));
	CALL(fcntl, fd, F_GETLK, &lock);
	EXPECT("fcntl(%s, F_GETLK, { .l_type: F_WRLCK, .l_whence: SEEK_SET, .l_start: 5, .l_len: 10 } => { .l_type: F_UNLCK, * }) = 0",
	       shown(fd));
	pipe(ends);
	write(ends[1], "four", 4);
	CALL(ioctl, ends[0], FIONREAD, &number);
	EXPECT("ioctl(%s, FIONREAD, [4]) = 0", shown(ends[0]));
	CALL(ioctl, fd, TIOCGWINSZ, name);
	EXPECT("ioctl(%s, TIOCGWINSZ, %p) = -1 ENOTTY (Inappropriate ioctl for device)", shown(fd),
	       name);
	CALL(ioctl, fd, 0x1234abcd, 9L);
	EXPECT("ioctl(%s, _IOC(_IOC_NONE, 0xab, 0xcd, 0x1234), 0x9) = -1 *", shown(fd));
	CALL(prctl, PR_SET_NAME, "renamed");
	EXPECT("prctl(PR_SET_NAME, \"renamed\") = 0");
	CALL(prctl, PR_GET_NAME, name);
	EXPECT("prctl(PR_GET_NAME, \"renamed\") = 0");
	CALL(futex, &number, FUTEX_WAIT_PRIVATE, 4, &(struct timespec){ 0, 1000 });
	EXPECT("futex(%p, FUTEX_WAIT|FUTEX_PRIVATE_FLAG, 4, { .tv_sec: 0, .tv_nsec: 1000 }) = -1 ETIMEDOUT (Connection timed out)",
	       &number);
	CALL(futex, &number, FUTEX_WAKE, 1);
	EXPECT("futex(%p, FUTEX_WAKE, 1) = 0", &number);
	CALL(membarrier, 0, 0, 0);
	EXPECT("membarrier(MEMBARRIER_CMD_QUERY, 0) = *");
	EXPECT("mmap(NULL, 4096, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = %#lx",
	       CALL(mmap, 0L, 4096L, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L));
	syscall(999, 1L, 2L, 3L, 4L, 5L, -1L);
	EXPECT("syscall_999(0x1, 0x2, 0x3, 0x4, 0x5, 0xffffffffffffffff) = -1 ENOSYS (Function not implemented)");
}

static void ignore(int signal)
{
	(void)signal;
}

static void times(void)
{
	struct timespec now, left;
	struct timeval day;

	CALL(nanosleep, &(struct timespec){ 0, 10000000 }, NULL);
	EXPECT("nanosleep({ .tv_sec: 0, .tv_nsec: 10000000 }, NULL) = 0");
	CALL(clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){ 0, 5 }, &left);
	EXPECT("clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, { .tv_sec: 0, .tv_nsec: 5 }, %p) = 0",
	       &left);
	CALL(clock_gettime, CLOCK_BOOTTIME, &now);
	EXPECT("clock_gettime(CLOCK_BOOTTIME, { .tv_sec: %ld, .tv_nsec: %ld }) = 0", now.tv_sec,
	       now.tv_nsec);
	CALL(gettimeofday, &day, NULL);
	EXPECT("gettimeofday({ .tv_sec: %ld, .tv_usec: %ld }, NULL) = 0", day.tv_sec, day.tv_usec);
	signal(SIGALRM, ignore);
	CALL(setitimer, ITIMER_REAL, &(struct itimerval){ { 0, 20000 }, { 0, 10000 } }, NULL);
	CALL(nanosleep, &(struct timespec){ 100, 0 }, &left);
	alarm(0);
	EXPECT("setitimer(ITIMER_REAL, { .it_interval: { .tv_sec: 0, .tv_usec: 20000 }, .it_value: { .tv_sec: 0, .tv_usec: 10000 } }, NULL) = 0");
	EXPECT("nanosleep({ .tv_sec: 100, .tv_nsec: 0 }, { .tv_sec: %ld, .tv_nsec: %ld }) = ? ERESTART_RESTARTBLOCK (*)",
	       left.tv_sec, left.tv_nsec);
}

static void polling(void)
{
	int ends[2], epoll = epoll_create1(0);
	struct epoll_event event = { EPOLLIN | EPOLLET, { .u64 = 0xfeedfacecafebeef } }, got[8];
	fd_set set;

	pipe(ends);
	write(ends[1], "x", 1);
	CALL(epoll_ctl, epoll, EPOLL_CTL_ADD, ends[0], &event);
	EXPECT("epoll_ctl(%s, EPOLL_CTL_ADD, %s, { .events: EPOLLIN|EPOLLET, .data: 0xfeedfacecafebeef }) = 0",
	       shown(epoll), shown(ends[0]));
	epoll_wait(epoll, got, 8, -1);
	EXPECT("epoll_*wait(%s, [{ .events: EPOLLIN, .data: 0xfeedfacecafebeef }], 8, -1*) = 1",
	       shown(epoll));
	poll((struct pollfd[]){ { ends[0], POLLIN | POLLPRI, 0 }, { ends[1], POLLIN, -1 } }, 2, 0);
	EXPECT("*poll([{ .fd: %d, .events: POLLIN|POLLPRI, .revents: POLLIN }, { .fd: %d, .events: POLLIN, .revents: 0 }], 2, *) = 1",
	       ends[0], ends[1]);
	FD_ZERO(&set);
	FD_SET(ends[0], &set);
	FD_SET(ends[1], &set);
	CALL(pselect6, ends[1] + 1, &set, NULL, NULL, NULL, NULL);
	EXPECT("pselect6(%d, [%d, %d] => [%d], NULL, NULL, NULL, NULL) = 1", ends[1] + 1, ends[0],
	       ends[1], ends[0]);
}

static void inet(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } }, peer;
	struct sockaddr_storage roomy;
	socklen_t size = sizeof(address);
	int server = CALL(socket, AF_INET, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_TCP);
	int client = socket(AF_INET, SOCK_STREAM, 0);
	char got[64];

	EXPECT("socket(AF_INET, SOCK_STREAM|SOCK_CLOEXEC, IPPROTO_TCP) = %s", shown(server));
	CALL(setsockopt, server, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, 4);
	EXPECT("setsockopt(%s, SOL_SOCKET, SO_REUSEADDR, [1], 4) = 0", shown(server));
	CALL(bind, server, &address, size);
	EXPECT("bind(%s, 127.0.0.1:0, 16) = 0", shown(server));
	listen(server, 1);
	CALL(getsockname, server, &address, &size);
	EXPECT("getsockname(%s, 127.0.0.1:%d, [16]) = 0", shown(server), ntohs(address.sin_port));
	CALL(connect, client, &address, size);
	EXPECT("connect(%s, 127.0.0.1:%d, 16) = 0", shown(client), ntohs(address.sin_port));
	size = sizeof(roomy);

	int accepted = CALL(accept, server, &roomy, &size);

	memcpy(&peer, &roomy, sizeof(peer));
	EXPECT("accept(%s, 127.0.0.1:%d, [128] => [16]) = %s", shown(server), ntohs(peer.sin_port),
	       shown(accepted));
	/* The kernel reports 16 bytes, but has written only 2. */
	size = 2;
	CALL(getpeername, accepted, &roomy, &size);
	EXPECT("getpeername(%s, { .sa_family: AF_INET }, [2] => [16]) = 0", shown(accepted));
	CALL(sendto, client, "hello", 5L, MSG_NOSIGNAL, NULL, 0);
	EXPECT("sendto(%s, \"hello\", 5, MSG_NOSIGNAL, NULL, 0) = 5", shown(client));
	CALL(recvfrom, accepted, got, sizeof(got), 0, NULL, NULL);
	EXPECT("recvfrom(%s, \"hello\", 64, 0, NULL, NULL) = 5", shown(accepted));
	/* These are only counted, so the buffer still holds the last greeting. */
	write(client, "goodbye", 7);
	CALL(recvfrom, accepted, got, 4L, MSG_TRUNC, NULL, NULL);
	EXPECT("recvfrom(%s, %p, 4, MSG_TRUNC, NULL, NULL) = 4", shown(accepted), got);
	CALL(recvmsg, accepted,
	     &(struct msghdr){ .msg_iov = &(struct iovec){ got, 8 }, .msg_iovlen = 1 }, MSG_TRUNC);
	EXPECT("recvmsg(%s, { *[{ .iov_base: %p, .iov_len: 8 }]* }, MSG_TRUNC) = 3",
	       shown(accepted), got);
	/* On no socket, since the machine may have no IPv6. */
	CALL(connect, -1,
	     &(struct sockaddr_in6){ AF_INET6, htons(80), 0, IN6ADDR_LOOPBACK_INIT, 0 }, 28);
	EXPECT("connect(-1, [::1]:80, 28) = -1 EBADF (Bad file descriptor)");
}

static void messages(void)
{
	struct sockaddr_un address = { AF_UNIX, "socket" }, from;
	int in = socket(AF_UNIX, SOCK_DGRAM, 0), out = socket(AF_UNIX, SOCK_DGRAM, 0);
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	char got[2][8];
	struct iovec sent = { "message", 7 }, halves[] = { { got[0], 4 }, { got[1], 8 } };
	struct msghdr message = { &address, 9, &sent, 1, &control, sizeof(control), 0 };

	CALL(bind, in, &address, sizeof(address));
	CALL(bind, out, &(struct sockaddr_un){ AF_UNIX, "sender" }, sizeof(address));
	memcpy(CMSG_DATA(&control.header), &out, sizeof(out));
	CALL(sendmsg, out, &message, 0);
	EXPECT("sendmsg(%s, { .msg_name: { .sa_family: AF_UNIX, .sun_path: \"socket\" }, .msg_namelen: 9, .msg_iov: [{ .iov_base: \"message\", .iov_len: 7 }], .msg_iovlen: 1, .msg_control: [{ .cmsg_len: 20, .cmsg_level: SOL_SOCKET, .cmsg_type: SCM_RIGHTS, .cmsg_data: [%d] }], .msg_controllen: 24, .msg_flags: 0 }, 0) = 7",
	       shown(out), out);
	CALL(recvmsg, in, &(struct msghdr){ &from, sizeof(from), halves, 2, NULL, 0, 0 }, 0);
	EXPECT("recvmsg(%s, { .msg_name: { .sa_family: AF_UNIX, .sun_path: \"sender\" }, .msg_namelen: 9, .msg_iov: [{ .iov_base: \"mess\", .iov_len: 4 }, { .iov_base: \"age\", .iov_len: 8 }], .msg_iovlen: 2, .msg_control: NULL, .msg_controllen: 0, .msg_flags: MSG_CTRUNC }, 0) = 7",
	       shown(in));

	struct mmsghdr several[3] = { { .msg_hdr = { &address, 9, &sent, 1, NULL, 0, 0 } },
				      { .msg_hdr = { &address, 9, halves, 1, NULL, 0, 0 } } };

	CALL(sendmmsg, out, several, 2, 0);
	EXPECT("sendmmsg(%s, [{ .msg_hdr: { *\"message\"* }, .msg_len: 7 }, { .msg_hdr: { *\"mess\"* }, .msg_len: 4 }], 2, 0) = 2",
	       shown(out));
	/* The result is the length of the datagram, of which only 3 bytes were written. */
	CALL(recvfrom, in, got[1], 3L, MSG_TRUNC | MSG_PEEK, NULL, NULL);
	EXPECT("recvfrom(%s, \"mes\", 3, MSG_PEEK|MSG_TRUNC, NULL, NULL) = 7", shown(in));
	for (int i = 0; i < 3; i++)
		several[i].msg_hdr = (struct msghdr){ .msg_iov = &halves[!!i], .msg_iovlen = 1 };
	CALL(recvmmsg, in, several, 3, MSG_DONTWAIT, NULL);
	EXPECT("recvmmsg(%s, [{ .msg_hdr: { *\"mess\", .iov_len: 4 *MSG_TRUNC }, .msg_len: 4 }, { .msg_hdr: { *\"mess\", .iov_len: 8 * }, .msg_len: 4 }], 3, MSG_DONTWAIT, NULL) = 2",
	       shown(in));
}

static void processes(void)
{
	struct clone_args arguments = { .flags = CLONE_FS, .exit_signal = SIGCHLD };
	struct rlimit limit;
	struct utsname names;
	siginfo_t info;
	int status;
	unsigned long mask = 1 << (SIGUSR1 - 1) | 1 << (SIGTERM - 1);
	long child = CALL(clone3, &arguments, (long)CLONE_ARGS_SIZE_VER0);

	if (!child)
		_exit(3);
	EXPECT("clone3({ .flags: CLONE_FS, .exit_signal: SIGCHLD, .stack: NULL, .stack_size: 0 }, 64) = %ld",
	       child);
	CALL(wait4, child, &status, 0, NULL);
	EXPECT("wait4(%ld, [exited with 3], 0, NULL) = %ld", child, child);
	child = CALL(clone, (long)SIGCHLD, 0L, 0L, 0L, 0L);
	if (!child)
		pause();
	EXPECT("clone(SIGCHLD, NULL, NULL, NULL, NULL) = %ld", child);
	CALL(wait4, -1, &status, WNOHANG, NULL);
	EXPECT("wait4(-1, %p, WNOHANG, NULL) = 0", &status);
	CALL(kill, child, SIGKILL);
	EXPECT("kill(%ld, SIGKILL) = 0", child);
	CALL(waitid, P_PID, child, &info, WEXITED | WNOWAIT, NULL);
	EXPECT("waitid(P_PID, %ld, { .si_signo: SIGCHLD, .si_errno: 0, .si_code: CLD_KILLED, .si_pid: %ld, .si_uid: %d, .si_status: SIGKILL }, WEXITED|WNOWAIT, NULL) = 0",
	       child, child, getuid());
	CALL(wait4, child, &status, 0, NULL);
	EXPECT("wait4(%ld, [killed by SIGKILL], 0, NULL) = %ld", child, child);
	CALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, 8L);
	EXPECT("rt_sigprocmask(SIG_SETMASK, [SIGUSR1, SIGTERM], NULL, 8) = 0");
	CALL(rt_sigprocmask, SIG_BLOCK, &(long){ ~2 }, &mask, 8L);
	EXPECT("rt_sigprocmask(SIG_BLOCK, ~[SIGINT], [SIGUSR1, SIGTERM], 8) = 0");
	CALL(rt_sigaction, SIGPIPE, (long[]){ (long)SIG_IGN, SA_RESTART, 0, 1 }, NULL, 8L);
	EXPECT("rt_sigaction(SIGPIPE, { .sa_handler: SIG_IGN, .sa_flags: SA_RESTART, .sa_mask: [SIGHUP] }, NULL, 8) = 0");
	setrlimit(RLIMIT_CPU, &(struct rlimit){ 500, 600 });
	CALL(prlimit64, 0, RLIMIT_CPU, &(struct rlimit){ 400, 500 }, &limit);
	EXPECT("prlimit64(0, RLIMIT_CPU, { .rlim_cur: 400, .rlim_max: 500 }, { .rlim_cur: 500, .rlim_max: 600 }) = 0");
	CALL(uname, &names);
	EXPECT("uname({ .sysname: \"Linux\", .nodename: \"%s\", .release: \"%s\", * }) = 0",
	       names.nodename, names.release);
}

/* A copy of @bytes in a page that this process has never touched. */
static void *untouched(const void *bytes, size_t size)
{
	int fd = memfd_create("page", 0);

	write(fd, bytes, size);
	return mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
}

static void faults(void)
{
	char *pages =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *edge = pages + PAGE - sizeof("/edge");
	int fd = create("file"), null = open("/dev/null", O_WRONLY);
	void *unread = untouched("unread", 6);

	CALL(chdir, untouched("/untouched", 11));
	EXPECT("chdir(\"/untouched\") = -1 ENOENT (No such file or directory)");
	munmap(pages + PAGE, PAGE);
	memcpy(edge, "/edge", sizeof("/edge"));
	CALL(chdir, edge);
	EXPECT("chdir(\"/edge\") = -1 ENOENT (No such file or directory)");
	edge[5] = '!';
	CALL(chdir, edge);
	EXPECT("chdir(%p <unreadable>) = " EFAULT_TEXT, edge);
	CALL(chdir, 1L);
	EXPECT("chdir(0x1 <unreadable>) = " EFAULT_TEXT);
	CALL(chdir, NULL);
	EXPECT("chdir(NULL) = " EFAULT_TEXT);
	CALL(chdir, "");
	EXPECT("chdir(\"\") = -1 ENOENT (No such file or directory)");
	CALL(writev, fd, (struct iovec[]){ { "near", 4 }, { untouched("far", 3), 3 } }, 2L);
	EXPECT("writev(%s, [{ .iov_base: \"near\", .iov_len: 4 }, { .iov_base: \"far\", .iov_len: 3 }], 2) = 7",
	       shown(fd));
	CALL(write, null, unread, 6L);
	EXPECT("write(%d</dev/null>, %p <unreadable>, 6) = 6", null, unread);
}

static void execute(const char *path)
{
	char *const argv[] = { "name", untouched("far away", 9), "", NULL };

	if (!fork()) {
		CALL(execve, untouched(path, strlen(path) + 1), argv,
		     (char *[]){ "SECRET=hunter2", "B=2", NULL });
		_exit(1);
	}
	wait(NULL);
	EXPECT("execve(\"%s\", [\"name\", \"far away\", \"\"], /* 2 vars */) = 0", path);
	EXPECT("exit_group(0) = ? <unfinished>");
}

static void programs(void)
{
	int script = open("script", O_WRONLY | O_CREAT, 0700);

	write(script, "#!/bin/sh -e\n", 13);
	close(script);
	execute("/bin/true");
	execute("./script");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} families[] = {
		{ "buffers", buffers },	  { "files", files },	    { "descriptors", descriptors },
		{ "commands", commands }, { "times", times },	    { "polling", polling },
		{ "inet", inet },	  { "messages", messages }, { "processes", processes },
		{ "faults", faults },	  { "programs", programs },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(families) / sizeof(families[0]); i++) {
		if (!strcmp(argv[1], families[i].name) && getcwd(here, sizeof(here))) {
			families[i].run();
			return 0;
		}
	}
	fputs("usage: predict FAMILY\n", stderr);
	return 2;
}
