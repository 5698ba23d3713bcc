/*
 * The part of handler.c that ends srun when a slurmstepd of its step has crashed. Slurm has no way
 * to say that: srun would wait for ten minutes, or if its job is cancelled, end with status 0.
 * recording.py sends a datagram with the status and a text, to a port that follows from srun's id.
 */
#include <netinet/in.h>
#include <sys/socket.h>
#include <termios.h>

static int news;
static struct termios terminal;
static bool has_terminal;

static void on_news(int signal)
{
	struct sockaddr_in sender;
	socklen_t length = sizeof(sender);
	unsigned char text[1400];
	int earlier = errno;
	ssize_t size = recvfrom(news, text, sizeof(text), 0, (struct sockaddr *)&sender, &length);

	(void)signal;
	if (size > 0 && ntohs(sender.sin_port) < IPPORT_RESERVED) {
		if (has_terminal && tcgetpgrp(STDIN_FILENO) == getpgrp()) /* --pty has changed it */
			tcsetattr(STDIN_FILENO, TCSANOW, &terminal);
		size = write(STDERR_FILENO, text + 1, size - 1);
		_exit(text[0]);
	}
	errno = earlier;
}

static void listen_for_crashed_steps(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(20000 + getpid() % 10000) };
	struct sigaction action = { .sa_handler = on_news, .sa_flags = SA_RESTART };

	has_terminal = !tcgetattr(STDIN_FILENO, &terminal);
	news = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	__sigaction(SIGIO, &action, NULL);
	if (news <= STDERR_FILENO || bind(news, (struct sockaddr *)&address, sizeof(address)) ||
	    fcntl(news, F_SETOWN, getpid()) || fcntl(news, F_SETFL, O_ASYNC | O_NONBLOCK))
		close(news);
}
