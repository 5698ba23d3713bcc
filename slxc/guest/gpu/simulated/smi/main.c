/* The command line, and the choice of GPUs. */
#include <signal.h>
#include <stdarg.h>
#include "smi.h"

static const char usage[] =
	"nvidia-smi of slxc's simulated driver. Its GPUs run no CUDA.\n\n"
	"  nvidia-smi [-i ID,...] [-l [SECONDS] | -lms MILLISECONDS]       the table\n"
	"      -L, --list-gpus\n"
	"      -q, --query [-x] [-d MEMORY,ECC,...]\n"
	"      --query-gpu=FIELD,... --format=csv[,noheader][,nounits]\n"
	"      --query-compute-apps=FIELD,... --format=csv[,noheader][,nounits]\n"
	"      --help-query-gpu, --version\n"
	"  nvidia-smi dmon [-i ID,...] [-c COUNT] [-d SECONDS] [-s pucmet] [-o DT]\n"
	"  nvidia-smi pmon [-i ID,...] [-c COUNT] [-d SECONDS]\n"
	"  nvidia-smi topo -m\n"
	"  nvidia-smi nvlink -s [-i ID,...]\n"
	"  nvidia-smi mig -lgi [-i ID,...]\n\n"
	"For root:\n"
	"      -pm, --persistence-mode=0|1     -c, --compute-mode=MODE\n"
	"      -pl, --power-limit=WATTS        -acp, --applications-clocks-permission=0|1\n"
	"      -ac, --applications-clocks=MEMORY,GRAPHICS      -rac, --reset-applications-clocks\n"
	"      -lgc, --lock-gpu-clocks=MIN[,MAX]               -rgc, --reset-gpu-clocks";

static void print_usage(void)
{
	puts(usage);
}

static void print_versions(void)
{
	printf("NVIDIA-SMI version  : %s (simulated by slxc)\n", driver.version);
	printf("DRIVER version      : %s\nCUDA Version        : %s\n", driver.version, driver.cuda_version);
}

static void change(void);

enum takes { NOTHING, VALUE, NUMBER_OR_NOTHING };

/* One with an action is what to do. The others say how. */
static struct option {
	const char *subcommand, *name, *short_name;
	enum takes takes;
	void (*action)(void);
	const char *value;
} options[] = {
	{ NULL, "help", "h", NOTHING, print_usage },
	{ NULL, "id", "i", VALUE },
	{ "", "version", NULL, NOTHING, print_versions },
	{ "", "help-query-gpu", NULL, NOTHING, print_fields },
	{ "", "list-gpus", "L", NOTHING, list_gpus },
	{ "", "query", "q", NOTHING, print_details },
	{ "", "xml-format", "x", NOTHING },
	{ "", "display", "d", VALUE },
	{ "", "query-gpu", NULL, VALUE, query_gpus },
	{ "", "query-compute-apps", NULL, VALUE, query_processes },
	{ "", "format", NULL, VALUE },
	{ "", "loop", "l", NUMBER_OR_NOTHING },
	{ "", "loop-ms", "lms", VALUE },
	{ "", "persistence-mode", "pm", VALUE, change },
	{ "", "compute-mode", "c", VALUE, change },
	{ "", "power-limit", "pl", VALUE, change },
	{ "", "applications-clocks", "ac", VALUE, change },
	{ "", "reset-applications-clocks", "rac", NOTHING, change },
	{ "", "applications-clocks-permission", "acp", VALUE, change },
	{ "", "lock-gpu-clocks", "lgc", VALUE, change },
	{ "", "reset-gpu-clocks", "rgc", NOTHING, change },
	{ "dmon pmon", "count", "c", VALUE },
	{ "dmon pmon", "delay", "d", VALUE },
	{ "dmon", "select", "s", VALUE },
	{ "dmon", "options", "o", VALUE },
	{ "topo", "matrix", "m", NOTHING, print_topology },
	{ "nvlink", "status", "s", NOTHING, print_links },
	{ "mig", "list-gpu-instances", "lgi", NOTHING, list_gpu_instances },
};

static const struct { const char *name; void (*by_default)(void); } subcommands[] = {
	{ "", print_table }, { "dmon", monitor_devices }, { "pmon", monitor_processes },
	{ "topo", print_usage }, { "nvlink", print_usage }, { "mig", print_usage },
};

struct gpu *chosen[MOST_GPUS];
unsigned chosen_count;
static const char *action_name;

static void change(void)
{
	change_setting(action_name);
}

void refuse(int status, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	vprintf(format, values);
	putchar('\n');
	exit(status);
}

char *text(const char *format, ...)
{
	static char texts[64][160];
	static unsigned next;
	char *result = texts[next++ % COUNT(texts)];
	va_list values;

	va_start(values, format);
	vsnprintf(result, sizeof(*texts), format, values);
	va_end(values);
	return result;
}

char *timestamp(const char *format)
{
	char result[64];
	time_t now = time(NULL);

	strftime(result, sizeof(result), format, localtime(&now));
	return text("%s", result);
}

const char *option(const char *name)
{
	for (unsigned i = 0; i < COUNT(options); i++)
		if (!strcmp(options[i].name, name))
			return options[i].value;
	abort();
}

static bool is_number(const char *word)
{
	return *word && strlen(word) < 10 && !word[strspn(word, "0123456789")];
}

long count_in(const char *name, long by_default)
{
	const char *value = option(name);

	if (value && *value && !(is_number(value) && atol(value)))
		refuse(INVALID, "--%s takes whole numbers above 0, and not \"%s\".", name, value);
	return value && *value ? atol(value) : by_default;
}

static struct option *find_option(const char *subcommand, const char *word)
{
	for (struct option *each = options; each < options + COUNT(options); each++) {
		const char *own = each->subcommand;

		if (own && (*subcommand ? !strstr(own, subcommand) : *own))
			continue;
		if (!strcmp(word, text("--%s", each->name)) || (each->short_name && !strcmp(word, text("-%s", each->short_name))))
			return each;
	}
	refuse(INVALID, "ERROR: %s is not supported by slxc's simulated nvidia-smi. Please run 'nvidia-smi -h'.", word);
}

static void refuse_unless(bool fits)
{
	if (!fits)
		refuse(INVALID, "Invalid combination of input arguments. Please run 'nvidia-smi -h'.");
}

static void (*parse(char **words))(void)
{
	unsigned subcommand = COUNT(subcommands) - 1;
	void (*action)(void) = NULL;

	while (subcommand && !(*words && !strcmp(*words, subcommands[subcommand].name)))
		subcommand--;
	for (words += subcommand > 0; *words; words++) {
		char *value = *words, *spelling = strsep(&value, "=");
		struct option *found = find_option(subcommands[subcommand].name, spelling);

		if (!value && words[1] && (found->takes == VALUE || (found->takes && is_number(words[1]))))
			value = *++words;
		if (found->takes == VALUE && !(value && *value))
			refuse(INVALID, "ERROR: Missing value for %s. Please run 'nvidia-smi -h'.", spelling);
		found->value = value ? value : "";
		if (found->action) {
			refuse_unless(!action_name || action_name == found->name);
			action = found->action;
			action_name = found->name;
		}
	}
	refuse_unless(!option("format") || action == query_gpus || action == query_processes);
	refuse_unless(!(option("xml-format") || option("display")) || action == print_details);
	refuse_unless(!(option("xml-format") && option("display")));
	return action ? action : subcommands[subcommand].by_default;
}

static struct gpu *find_gpu(const char *name)
{
	struct gpu *gpu = is_number(name) ? atol(name) < driver.count ? driver.gpus[atoi(name)] : NULL :
			  find_by_bus(name) ? find_by_bus(name) : find_by_uuid(name);

	if (!gpu || gpu->parent)
		refuse(NOT_FOUND, "No devices were found");
	return gpu;
}

bool answers(const struct gpu *gpu)
{
	await_gpu(gpu);
	if (!has_fault(gpu, "lost"))
		return true;
	printf("Unable to determine the device handle for GPU %s: GPU is lost.  "
	       "Reboot the system to recover this GPU\n", gpu->bus_id + 4);
	return false;
}

static void end_well(int signal)
{
	_exit(0);
}

/* Gives the exit status. The other GPUs are still shown when one is lost. */
static int choose_gpus(void)
{
	struct gpu *named[MOST_GPUS];
	char *rest = option("id") ? strdup(option("id")) : NULL, *names = rest;
	unsigned count = rest ? 0 : driver.count;
	int status = 0;

	memcpy(named, driver.gpus, sizeof(named));
	while (rest && count < MOST_GPUS) {
		char *name = strsep(&rest, ",");

		named[count++] = find_gpu(name + strspn(name, " "));
	}
	free(names);
	if (!count)
		refuse(NOT_FOUND, "No devices were found");
	chosen_count = 0;
	for (unsigned i = 0; i < count; i++) {
		if (answers(named[i]))
			chosen[chosen_count++] = named[i];
		else
			status = LOST;
	}
	return status;
}

int main(int argc, char **argv)
{
	void (*action)(void) = parse(argv + 1);
	long pause = option("loop") ? count_in("loop", 5) * 1000 : count_in("loop-ms", 0);

	if (action == print_usage || action == print_fields) {
		action();
		return 0;
	}
	if (!load_driver())
		refuse(NO_DRIVER, "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.");
	if (has_mismatch())
		refuse(MISMATCH, "Failed to initialize NVML: Driver/library version mismatch\n"
				 "NVML library version: %.7s", driver.version);
	if (action == print_versions) {
		action();
		return 0;
	}
	if (pause || action == monitor_devices || action == monitor_processes)
		signal(SIGINT, end_well); /* which is how a loop is meant to end */
	for (;; nanosleep(&(struct timespec){ pause / 1000, pause % 1000 * 1000000 }, NULL)) {
		int status = choose_gpus();

		if (chosen_count)
			action();
		if (fflush(stdout) || !pause)
			return status;
	}
}
