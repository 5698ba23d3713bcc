/* Decides whether srun may pass a plugin's options on without Python. See Unchecked in plugin.py. */
#include <regex.h>
#include <strings.h>

static bool has_required_option;

static bool matches(const char *expression, const char *text)
{
	regex_t compiled;
	bool result;

	if (regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB))
		return false;
	result = !regexec(&compiled, text, 0, NULL, 0);
	regfree(&compiled);
	return result;
}

/* Each expression serves one option, so a match strikes it from the table. */
static bool strike_match(char letter, const char *text)
{
	FOR_EACH(record, letter)
		if (matches(field(record, 1), text)) {
			*record = '-';
			return true;
		}
	return false;
}

static bool needs_no_check(const char *name, const char *value)
{
	char *text;
	bool is_required, result;

	if (spank_context() != S_CTX_LOCAL || is_traced() ||
	    asprintf(&text, "%s=%s", name, value ? value : "") < 0)
		return false;
	is_required = strike_match('r', text);
	has_required_option |= is_required;
	result = is_required || strike_match('u', text);
	free(text);
	return result;
}

/*
 * SPANK does not tell this, so ask srun's own variables, which also know what a cli_filter has set.
 * Where they are not found, or the job is heterogeneous, the answer is no.
 */
static bool exports_all_variables(void)
{
	char *(*get_option)(void *, const char *) = dlsym(RTLD_DEFAULT, "slurm_option_get");
	void *options = dlsym(RTLD_DEFAULT, "opt"), **components = dlsym(RTLD_DEFAULT, "opt_list");
	const char *export;

	if (!get_option || !options || !components || *components)
		return false;
	export = get_option(options, "export");
	return !export || !strcasecmp(export, "ALL") || !strncasecmp(export, "ALL,", 4);
}

static bool may_stay_unchecked(void)
{
	return has_required_option && exports_all_variables();
}
