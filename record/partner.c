#include "record/partner.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

static bool meet(struct partner *partner, struct signals *signals)
{
	struct pollfd fds[] = { { .fd = partner->socket, .events = POLLIN },
				{ .fd = signals->fd, .events = POLLIN } };
	struct command none = { 0 };
	char byte = 0;

	if (signals->interrupts || send(partner->socket, &byte, 1, MSG_NOSIGNAL) != 1)
		return false;
	while (!signals->interrupts && !fds[0].revents)
		if (poll(fds, ARRAY_SIZE(fds), -1) > 0 && fds[1].revents)
			signals_take(signals, &none);
	return !signals->interrupts && recv(partner->socket, &byte, 1, 0) == 1;
}

static bool goes_first(const struct pairing *pairing)
{
	return (pairing->side == PAIR_BASELINE) == (pairing->number % 2);
}

static bool has_mode(const struct partner *partner, enum pair_mode mode)
{
	return partner && partner->pairing.mode == mode;
}

bool partner_await_turn(struct partner *partner, struct signals *signals)
{
	if (!partner)
		return true;
	partner->pairing.number++;
	if (!meet(partner, signals))
		return false;
	if (has_mode(partner, PAIR_TURNS) && !goes_first(&partner->pairing))
		return meet(partner, signals);
	return true;
}

struct error *partner_await_start(struct partner *partner, struct signals *signals, pid_t command)
{
	if (!has_mode(partner, PAIR_TOGETHER))
		return NULL;
	TRY(together_admit(&partner->together, command));
	return meet(partner, signals) ? NULL : error_errno(ECANCELED, "the other side has stopped");
}

void partner_await_end(struct partner *partner, struct signals *signals)
{
	if (has_mode(partner, PAIR_TOGETHER))
		meet(partner, signals);
}

void partner_end_turn(struct partner *partner, struct signals *signals)
{
	if (has_mode(partner, PAIR_TURNS) && goes_first(&partner->pairing))
		meet(partner, signals);
}
