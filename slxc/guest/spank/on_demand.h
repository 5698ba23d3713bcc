/*
 * Offers a plugin's options without Python, from the table that building/option_table.py wrote.
 * The table is a run of strings. Each record is a letter and these fields:
 *
 *   s  a source's path and its text, by which an edit shows
 *   a  a pattern for the plugin's arguments
 *   v  a pattern for the names of variables
 *   p  a module to preload
 *   r  a regular expression for unchecked options, of which one is required
 *   u  one for further unchecked options
 *   o  an option's context, has_arg, name, arginfo and usage
 */
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#define OPTION_TABLE LIBRARY_PATH "/options/" PLUGIN_NAME

static char *table, *table_end;

static char *field(char *record, int number)
{
	while (number-- > 0 && record < table_end)
		record += strlen(record) + 1;
	return record;
}

#define FOR_EACH(record, letter)                                                     \
	for (char *record = table; record < table_end;                               \
	     record = field(record, *record == 'o' ? 6 : *record == 's' ? 3 : 2))    \
		if (*record == letter)

/* With a NUL after it. NULL if it cannot be read. */
static char *read_file(const char *path, size_t *size)
{
	int file = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	char *text = NULL;

	if (file < 0)
		return NULL;
	if (!fstat(file, &status) && (text = calloc(1, status.st_size + 1)) &&
	    read(file, text, *size = status.st_size) != status.st_size) {
		free(text);
		text = NULL;
	}
	close(file);
	return text;
}

static bool is_edited(char *source)
{
	size_t size;
	char *text = read_file(field(source, 1), &size);
	bool differs = !text || strcmp(text, field(source, 2));

	free(text);
	return differs;
}

/* False if Python has to start after all. Each option's value is its place in the table. */
static bool offer_from_table(spank_t spank, int argc, char **argv, spank_opt_cb_f callback)
{
	size_t size;

	if (spank_context() == S_CTX_SLURMD || spank_context() == S_CTX_JOB_SCRIPT)
		return false;
	free(table);
	if (!(table = read_file(OPTION_TABLE, &size)))
		return false;
	table_end = table + size;
	FOR_EACH(source, 's')
		if (is_edited(source))
			return false;
	FOR_EACH(pattern, 'a')
		for (int i = 0; i < argc; i++)
			if (!fnmatch(field(pattern, 1), argv[i], 0))
				return false;
	FOR_EACH(record, 'o') {
		struct spank_option option = {
			.has_arg = atoi(field(record, 2)),
			.name = field(record, 3),
			.arginfo = *field(record, 4) ? field(record, 4) : NULL,
			.usage = field(record, 5),
			.val = record - table,
			.cb = callback,
		};
		if (atoi(field(record, 1)) == (int)spank_context())
			spank_option_register(spank, &option);
	}
	return true;
}

static const char *option_name(int place)
{
	return field(table + place, 3);
}

static bool has_preload(void)
{
	FOR_EACH(module, 'p')
		return true;
	return false;
}

static bool has_own_variable(spank_t spank)
{
	char **variables = environ, name[256];

	if (spank_remote(spank) == 1 && spank_get_item(spank, S_JOB_ENV, &variables))
		return true;
	FOR_EACH(pattern, 'v')
		for (char **each = variables; each && *each; each++) {
			snprintf(name, sizeof(name), "%.*s", (int)strcspn(*each, "="), *each);
			if (!fnmatch(field(pattern, 1), name, 0))
				return true;
		}
	return false;
}
