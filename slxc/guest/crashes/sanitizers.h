/* The part of handler.c that hears from the sanitizers. */
#include <sys/auxv.h>

/* Slurm leaks, every plugin defines plugin_name, and signals are handler.c's. */
#define ASAN_OPTIONS \
	"detect_leaks=0:detect_odr_violation=0:use_sigaltstack=0:color=never:print_legend=0"

static void on_address_finding(const char *text)
{
	report(0, text, true);
}

/* Its runtime has to be a program's first library, so the program starts once more. */
static void start_address_sanitizer(char **argv)
{
	void (*set_callback)(void (*)(const char *));
	const char *others = getenv("LD_PRELOAD");
	char *all;

	if (!*ASAN_RUNTIME)
		return;
	if ((set_callback = dlsym(RTLD_DEFAULT, "__asan_set_error_report_callback"))) {
		set_callback(on_address_finding);
	} else if (asprintf(&all, "%s%s%s", ASAN_RUNTIME, others ? " " : "", others ? others : "") > 0) {
		setenv("LD_PRELOAD", all, 1);
		if (getenv("ASAN_OPTIONS"))
			setenv("SLXC_ASAN_OPTIONS", getenv("ASAN_OPTIONS"), 1);
		setenv("ASAN_OPTIONS", ASAN_OPTIONS, 1);
		execv((char *)getauxval(AT_EXECFN), argv);
	}
	/* A job gets the variables that its user had. */
	if (remove_from_preload(ASAN_RUNTIME)) {
		const char *users = getenv("SLXC_ASAN_OPTIONS");

		users ? setenv("ASAN_OPTIONS", users, 1) : unsetenv("ASAN_OPTIONS");
		unsetenv("SLXC_ASAN_OPTIONS");
	}
}

/* For a user's own sanitized program, in which this library comes before the runtime. */
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

/* UndefinedBehaviorSanitizer calls this, and then goes on. */
void __ubsan_on_report(void)
{
	void (*get_report)(const char **, const char **, const char **, unsigned *, unsigned *, char **);
	const char *kind, *message, *file;
	unsigned line, column;
	char *address, text[1024];
	Dl_info caller;

	if (!program || !dladdr(__builtin_return_address(0), &caller))
		return;
	get_report = dlsym(dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD), "__ubsan_get_current_report_data");
	if (!get_report)
		return;
	get_report(&kind, &message, &file, &line, &column, &address);
	snprintf(text, sizeof(text), "UndefinedBehaviorSanitizer: %s:%u:%u: %s", file, line, column, message);
	report(0, text, false);
}
