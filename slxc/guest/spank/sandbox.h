/* What a plugin has only in slxc's nodes. A packaged one is built without IN_SLXC. */
#ifdef IN_SLXC
#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/un.h>

/* For commands and job scripts. The daemons have it already. */
__attribute__((constructor)) static void explain_crashes(void)
{
	dlopen("/usr/local/lib/slurm/slxc/crashes.so", RTLD_LAZY | RTLD_NODELETE);
}

/* For `slxc debug --break`. With that prefix, the variable reaches a step whatever its --export. */
static inline void await_gdb(spank_t spank)
{
	static bool has_looked;
	struct sockaddr_un debugger = { AF_UNIX, "/run/slxc/debugger" };
	char text[8];

	if (has_looked || spank_remote(spank) != 1)
		return;
	has_looked = true;
	if (spank_getenv(spank, "SLURM_SLXC_BREAK", text, sizeof(text)))
		return;
	int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (!connect(connection, (struct sockaddr *)&debugger, sizeof(debugger)) &&
	    write(connection, "gdb\n", 4) > 0 && !shutdown(connection, SHUT_WR))
		while (read(connection, text, sizeof(text)) < 0 && errno == EINTR)
			continue;
	close(connection);
}
#else
#define await_gdb(spank)
#endif
