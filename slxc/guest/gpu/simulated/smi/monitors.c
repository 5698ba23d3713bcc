/* dmon and pmon. */
#include <limits.h>
#include "smi.h"

/* With the letter of -s, and the field that it shows. */
static const struct { char group; const char *name, *unit, *field; } columns[] = {
	{ 'p', "pwr", "W", "power.draw" },
	{ 'p', "gtemp", "C", "temperature.gpu" },
	{ 'p', "mtemp", "C", "temperature.memory" },
	{ 'u', "sm", "%", "utilization.gpu" },
	{ 'u', "mem", "%", "utilization.memory" },
	{ 'u', "enc", "%", "utilization.encoder" },
	{ 'u', "dec", "%", "utilization.decoder" },
	{ 'u', "jpg", "%", "utilization.decoder" },
	{ 'u', "ofa", "%", "utilization.decoder" },
	{ 'c', "mclk", "MHz", "clocks.current.memory" },
	{ 'c', "pclk", "MHz", "clocks.current.graphics" },
	{ 'm', "fb", "MB", "memory.used" },
	{ 'm', "bar1", "MB", NULL },
	{ 'e', "sbecc", "errs", "ecc.errors.corrected.volatile.total" },
	{ 'e', "dbecc", "errs", "ecc.errors.uncorrected.volatile.total" },
	{ 't', "rxpci", "MB/s", NULL },
	{ 't', "txpci", "MB/s", NULL },
};

static const char *letters_of(const char *name, const char *known, const char *by_default)
{
	const char *letters = option(name) ? option(name) : by_default;

	if (letters[strspn(letters, known)])
		refuse(INVALID, "--%s takes the letters %s, and not \"%s\".", name, known, letters);
	return letters;
}

/* Without a GPU, the heading with the names or with the units. */
static void print_device_row(const struct gpu *gpu, bool has_units)
{
	const char *groups = letters_of("select", "pucmet", "puc"), *times = letters_of("options", "DT", "");

	putchar(gpu ? ' ' : '#');
	if (strchr(times, 'D'))
		printf("%-11s", gpu ? timestamp("%Y%m%d") : has_units ? "YYYYMMDD" : "Date");
	if (strchr(times, 'T'))
		printf("%-11s", gpu ? timestamp("%H:%M:%S") : has_units ? "HH:MM:SS" : "Time");
	printf("%4s", gpu ? field(gpu, "index") : has_units ? "Idx" : "gpu");
	for (unsigned i = 0; i < COUNT(columns); i++) {
		const char *value = has_units ? columns[i].unit : columns[i].name;

		if (gpu)
			value = columns[i].field ? field(gpu, columns[i].field) : "0";
		if (strchr(groups, columns[i].group))
			printf(" %6s", !gpu ? value : strcmp(value, NOT_AVAILABLE) ? text("%d", atoi(value)) : "-");
	}
	putchar('\n');
}

static void print_device(const struct gpu *gpu)
{
	print_device_row(gpu, false);
}

static void print_process_row(const char *first, const char *pid, const char *type, const char *load,
			      const char *others, const char *command)
{
	printf("%-5s%12s %6s %6s", first, pid, type, load);
	for (int i = 0; i < 5; i++)
		printf(" %6s", others ? others : (const char *[]){ "mem", "enc", "dec", "jpg", "ofa" }[i]);
	printf(" %6s\n", command);
}

static void print_processes(const struct gpu *gpu)
{
	struct process found[MOST_PROCESSES];
	unsigned count = processes_on(gpu, found);
	char name[16];

	if (!count)
		print_process_row(text("%5d", gpu->index), "-", "-", "-", "-", "-");
	for (unsigned i = 0; i < count; i++) {
		name_of_process(found[i].pid, name, sizeof(name));
		print_process_row(text("%5d", gpu->index), text("%u", found[i].pid), "C",
				  text("%u", utilization(gpu) / count), "-", name);
	}
}

static void repeat(void (*print_headings)(void), void (*print)(const struct gpu *))
{
	long count = count_in("count", LONG_MAX), delay = count_in("delay", 1);

	print_headings();
	for (; count--; sleep(count ? delay : 0)) {
		FOR_EACH_CHOSEN(gpu) {
			if (!answers(gpu))
				exit(LOST);
			print(gpu);
		}
		if (fflush(stdout))
			return;
	}
}

static void print_device_headings(void)
{
	print_device_row(NULL, false);
	print_device_row(NULL, true);
}

static void print_process_headings(void)
{
	print_process_row("# gpu", "pid", "type", "sm", NULL, "command");
	print_process_row("# Idx", "#", "C/G", "%", "%", "name");
}

void monitor_devices(void)
{
	repeat(print_device_headings, print_device);
}

void monitor_processes(void)
{
	repeat(print_process_headings, print_processes);
}
