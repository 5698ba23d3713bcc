/* The calls by which prologs set a GPU's power, clocks and modes. */
#include "smi.h"

struct change {
	/* As the driver keeps it, and as a query names it. */
	const char *setting, *field;
	long value;
};

static double within(const char *word, double least, double most, const char *unit)
{
	char *end;
	double value = strtod(word, &end);

	if (end == word || end[strspn(end, " ")] || !(value >= least && value <= most))
		refuse(INVALID, "\"%s\" is not valid for this simulated GPU. It should be between %.0f %s and %.0f %s.",
		       word, least, unit, most, unit);
	return value;
}

/* Each mode has its place in the list for its number. */
static long mode_in(const char *name, const char *modes[4])
{
	const char *list = "";

	for (int i = 0; i < 4; i++) {
		if (modes[i] && (!strcasecmp(option(name), modes[i]) || !strcmp(option(name), text("%d", i))))
			return i;
		list = modes[i] ? text("%s%s%s", list, i ? ", " : "", modes[i]) : list;
	}
	refuse(INVALID, "Invalid value for --%s. Give %s.", name, list);
}

static struct change change_for(const char *name)
{
	char *second = text("%s", option(name)), *first = strsep(&second, ",");

	if (!strcmp(name, "persistence-mode"))
		return (struct change){ "persistence", "persistence_mode", mode_in(name, (const char *[4]){ "Disabled", "Enabled" }) };
	if (!strcmp(name, "compute-mode"))
		return (struct change){ "compute_mode", "compute_mode",
					mode_in(name, (const char *[4]){ "Default", NULL, "Prohibited", "Exclusive_Process" }) };
	if (!strcmp(name, "applications-clocks-permission"))
		return (struct change){ "clocks_permission", NULL, mode_in(name, (const char *[4]){ "Unrestricted", "Restricted" }) };
	if (!strcmp(name, "power-limit"))
		return (struct change){ "power_limit", "power.limit",
					1000 * within(option(name), LEAST_POWER_LIMIT / 1000, MOST_POWER_LIMIT / 1000, "W") + .5 };
	if (!strcmp(name, "reset-applications-clocks"))
		return (struct change){ "applications_clock", "clocks.applications.graphics", DEFAULT_CLOCK };
	if (!strcmp(name, "reset-gpu-clocks"))
		return (struct change){ "locked_clock", "clocks.current.graphics", 0 };
	if (!strcmp(name, "applications-clocks")) {
		within(first, MEMORY_CLOCK, MEMORY_CLOCK, "MHz");
		return (struct change){ "applications_clock", "clocks.applications.graphics",
					within(second ? second : "", IDLE_CLOCK, MOST_CLOCK, "MHz") };
	}
	double least = within(first, IDLE_CLOCK, MOST_CLOCK, "MHz");
	within(second ? second : first, least, MOST_CLOCK, "MHz");
	return (struct change){ "locked_clock", "clocks.current.graphics", least };
}

void change_setting(const char *name)
{
	struct change change = change_for(name);
	const char *shown = change.field ? change.field : "applications_clocks_permission";

	FOR_EACH_CHOSEN(gpu) {
		if (!set_value(gpu, change.setting, change.value))
			refuse(NOT_PERMITTED, "Failed to set %s for GPU %s: Insufficient Permissions\n"
					      "Terminating early due to previous errors.", shown, gpu->bus_id);
		printf("%s set to %s for simulated GPU %s.\n", shown,
		       change.field ? field(gpu, change.field) : change.value ? "Restricted" : "Unrestricted", gpu->bus_id);
	}
	puts("All done.");
}
