/* --query-gpu and --query-compute-apps. */
#include "smi.h"

#define MOST_COLUMNS 256

struct query {
	char *names[MOST_COLUMNS];
	unsigned count;
	bool has_header, has_units;
};

static unsigned split(const char *list, char **words)
{
	char *rest = strdup(list), *word;
	unsigned count = 0;

	while (count < MOST_COLUMNS && (word = strsep(&rest, ","))) {
		word += strspn(word, " ");
		for (char *end = strchr(word, 0); end > word && end[-1] == ' '; end--)
			end[-1] = 0;
		words[count++] = word;
	}
	return count;
}

static void read_query(struct query *query, const char *name)
{
	char *words[MOST_COLUMNS];
	bool is_csv = false, is_valid = true;

	query->has_header = query->has_units = true;
	for (unsigned i = split(option("format") ? option("format") : "", words); i--;) {
		if (!strcmp(words[i], "noheader"))
			query->has_header = false;
		else if (!strcmp(words[i], "nounits"))
			query->has_units = false;
		else
			is_valid &= is_csv = !strcmp(words[i], "csv");
	}
	if (!is_csv || !is_valid)
		refuse(INVALID, "A query needs --format=csv, to which noheader and nounits may be added.");
	query->count = split(option(name), query->names);
}

/* With the blank before it, or else empty. */
static const char *unit_of(const char *value)
{
	const char *last = strrchr(value, ' ');

	return last && strstr(" MiB MHz W % ", text("%s ", last)) ? last : "";
}

static void print_cell(const struct query *query, unsigned column, const char *value)
{
	int length = strlen(value) - (query->has_units ? 0 : strlen(unit_of(value)));

	printf("%.*s%s", length, value, column + 1 < query->count ? ", " : "\n");
}

static void refuse_field(const char *name)
{
	refuse(INVALID, "Field \"%s\" is not a valid field to query.\n"
			"`nvidia-smi --help-query-gpu` lists those that slxc simulates.", name);
}

/* Under -l, the heading comes once. */
void query_gpus(void)
{
	static struct query query;

	if (!query.count) {
		read_query(&query, "query-gpu");
		for (unsigned i = 0; i < query.count; i++)
			if (!field(chosen[0], full_name(query.names[i])))
				refuse_field(query.names[i]);
		for (unsigned i = 0; query.has_header && i < query.count; i++) {
			const char *name = full_name(query.names[i]), *unit = unit_of(field(chosen[0], name));

			if (!strncmp(name, "utilization.", strlen("utilization.")))
				unit = " %";
			print_cell(&query, i, *unit ? text("%s [%s]", name, unit + 1) : name);
		}
	}
	FOR_EACH_CHOSEN(gpu)
		for (unsigned i = 0; i < query.count; i++)
			print_cell(&query, i, field(gpu, full_name(query.names[i])));
}

/* Without a process, its heading. */
static const char *field_of_process(const struct gpu *gpu, const struct process *process, const char *name)
{
	char program[128];

	if (!strcmp(name, "pid"))
		return process ? text("%u", process->pid) : name;
	if (!strcmp(name, "name") || !strcmp(name, "process_name"))
		return !process ? "process_name" :
		       name_of_process(process->pid, program, sizeof(program)) ? text("%s", program) : "[Not Found]";
	if (!strcmp(name, "used_memory") || !strcmp(name, "used_gpu_memory"))
		return process ? text("%u MiB", process->memory) : "used_gpu_memory [MiB]";
	if (strcmp(name, "timestamp") && (strncmp(name, "gpu_", 4) || full_name(name) == name))
		refuse_field(name);
	return process ? field(gpu, full_name(name)) : name;
}

void query_processes(void)
{
	static struct query query;
	struct process found[MOST_PROCESSES];

	if (!query.count) {
		read_query(&query, "query-compute-apps");
		for (unsigned i = 0; i < query.count; i++)
			field_of_process(NULL, NULL, query.names[i]);
		for (unsigned i = 0; query.has_header && i < query.count; i++)
			print_cell(&query, i, field_of_process(NULL, NULL, query.names[i]));
	}
	FOR_EACH_CHOSEN(gpu)
		for (unsigned process = 0, count = processes_on(gpu, found); process < count; process++)
			for (unsigned i = 0; i < query.count; i++)
				print_cell(&query, i, field_of_process(gpu, &found[process], query.names[i]));
}
