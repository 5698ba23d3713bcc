/* The fields of --query-gpu, from which -q and the table are made too. */
#include "smi.h"

#define WATTS(milliwatts) text("%.2f W", (milliwatts) / 1000.)
#define MHZ(clock) text("%u MHz", (unsigned)(clock))
#define MEBIBYTES(size) text("%u MiB", size)
#define NUMBER(value) text("%u", (unsigned)(value))
#define PERCENT(value) (gpu->is_divided ? NOT_AVAILABLE : text("%u %%", (unsigned)(value)))
#define ENABLED(is_on) ((is_on) ? "Enabled" : "Disabled")
#define YES(is_so) ((is_so) ? "Yes" : "No")
#define MIG_MODE (gpu->slices ? ENABLED(gpu->is_divided) : NOT_AVAILABLE)
#define REASON(X, name, bit) \
	X("clocks_event_reasons." name, NULL, clock_reasons(gpu) & bit ? "Active" : "Not Active")
#define ECC(X, kind, count)                                                                  \
	X("ecc.errors." kind ".device_memory", NULL, NUMBER(count))                          \
	X("ecc.errors." kind ".dram", NULL, NUMBER(count)) X("ecc.errors." kind ".sram", NULL, "0") \
	X("ecc.errors." kind ".total", NULL, NUMBER(count))

static const char *compute_mode(const struct gpu *gpu)
{
	long mode = value_of(gpu, "compute_mode", 0);

	return mode == 2 ? "Prohibited" : mode == 3 ? "Exclusive_Process" : "Default";
}

/* Each with its name, another spelling, and its value. */
#define FIELDS(X)                                                                                    \
	X("timestamp", NULL, timestamp("%Y/%m/%d %H:%M:%S.000"))                                     \
	X("driver_version", NULL, driver.version)                                                    \
	X("count", NULL, NUMBER(driver.count))                                                       \
	X("index", NULL, NUMBER(gpu->index))                                                         \
	X("name", "gpu_name", gpu->name)                                                             \
	X("uuid", "gpu_uuid", gpu->uuid)                                                             \
	X("serial", "gpu_serial", NOT_AVAILABLE)                                                     \
	X("vbios_version", NULL, NOT_AVAILABLE)                                                      \
	X("inforom.img", "inforom.image", NOT_AVAILABLE)                                             \
	X("compute_cap", NULL, text("%u.%u", gpu->major_capability, gpu->minor_capability))          \
	X("pci.bus_id", "gpu_bus_id", gpu->bus_id)                                                   \
	X("pci.domain", NULL, "0x0000")                                                              \
	X("pci.bus", NULL, text("0x%02X", gpu->bus))                                                 \
	X("pci.device", NULL, "0x00")                                                                \
	X("pci.device_id", NULL, text("0x%04X10DE", gpu->pci_id))                                    \
	X("pcie.link.gen.current", "pcie.link.gen.gpucurrent", NUMBER(PCIE_GENERATION))              \
	X("pcie.link.gen.max", "pcie.link.gen.gpumax", NUMBER(PCIE_GENERATION))                      \
	X("pcie.link.width.current", NULL, NUMBER(PCIE_WIDTH))                                       \
	X("pcie.link.width.max", NULL, NUMBER(PCIE_WIDTH))                                           \
	X("display_mode", NULL, "Disabled")                                                          \
	X("display_active", NULL, "Disabled")                                                        \
	X("accounting.mode", NULL, "Disabled")                                                       \
	X("persistence_mode", NULL, ENABLED(value_of(gpu, "persistence", 0)))                        \
	X("compute_mode", NULL, compute_mode(gpu))                                                   \
	X("mig.mode.current", NULL, MIG_MODE)                                                        \
	X("mig.mode.pending", NULL, MIG_MODE)                                                        \
	X("reset_status.reset_required", NULL, YES(needs_reset(gpu)))                                \
	X("gpu_recovery_action", NULL, needs_reset(gpu) ? "Reset" : "None")                          \
	X("fan.speed", NULL, NOT_AVAILABLE)                                                          \
	X("pstate", NULL, "P0")                                                                      \
	X("clocks_event_reasons.supported", NULL, text("0x%016X", ALL_REASONS))                      \
	X("clocks_event_reasons.active", NULL, text("0x%016X", clock_reasons(gpu)))                  \
	REASON(X, "gpu_idle", GPU_IDLE)                                                              \
	REASON(X, "applications_clocks_setting", APPLICATIONS_CLOCKS_SETTING)                        \
	REASON(X, "sw_power_cap", SW_POWER_CAP)                                                      \
	REASON(X, "hw_slowdown", HW_SLOWDOWN)                                                        \
	REASON(X, "hw_thermal_slowdown", HW_THERMAL_SLOWDOWN)                                        \
	REASON(X, "hw_power_brake_slowdown", HW_POWER_BRAKE_SLOWDOWN)                                \
	REASON(X, "sw_thermal_slowdown", SW_THERMAL_SLOWDOWN)                                        \
	REASON(X, "sync_boost", SYNC_BOOST)                                                          \
	X("memory.total", NULL, MEBIBYTES(gpu->memory))                                              \
	X("memory.reserved", NULL, "0 MiB")                                                          \
	X("memory.used", NULL, MEBIBYTES(memory_used(gpu)))                                          \
	X("memory.free", NULL, MEBIBYTES(gpu->memory - memory_used(gpu)))                            \
	X("utilization.gpu", NULL, PERCENT(utilization(gpu)))                                        \
	X("utilization.memory", NULL, PERCENT(value_of(gpu, "reading.memory_utilization", 0)))       \
	X("utilization.encoder", NULL, PERCENT(0))                                                   \
	X("utilization.decoder", NULL, PERCENT(0))                                                   \
	X("ecc.mode.current", NULL, "Enabled")                                                       \
	X("ecc.mode.pending", NULL, "Enabled")                                                       \
	ECC(X, "corrected.volatile", 0)                                                              \
	ECC(X, "corrected.aggregate", 0)                                                             \
	ECC(X, "uncorrected.volatile", uncorrected_errors(gpu))                                      \
	ECC(X, "uncorrected.aggregate", uncorrected_errors(gpu))                                     \
	X("retired_pages.single_bit_ecc.count", "retired_pages.sbe", NOT_AVAILABLE)                  \
	X("retired_pages.double_bit.count", "retired_pages.dbe", NOT_AVAILABLE)                      \
	X("retired_pages.pending", NULL, NOT_AVAILABLE)                                              \
	X("remapped_rows.correctable", NULL, "0")                                                    \
	X("remapped_rows.uncorrectable", NULL, NUMBER(uncorrected_errors(gpu)))                      \
	X("remapped_rows.pending", NULL, YES(uncorrected_errors(gpu)))                               \
	X("remapped_rows.failure", NULL, "No")                                                       \
	X("temperature.gpu", NULL, NUMBER(temperature(gpu)))                                         \
	X("temperature.memory", NULL, NUMBER(temperature(gpu)))                                      \
	X("power.management", NULL, "Enabled")                                                       \
	X("power.draw", NULL, WATTS(power_draw(gpu)))                                                \
	X("power.draw.average", NULL, WATTS(power_draw(gpu)))                                        \
	X("power.draw.instant", NULL, WATTS(power_draw(gpu)))                                        \
	X("power.limit", NULL, WATTS(power_limit(gpu)))                                              \
	X("enforced.power.limit", NULL, WATTS(power_limit(gpu)))                                     \
	X("power.default_limit", NULL, WATTS(MOST_POWER_LIMIT))                                      \
	X("power.min_limit", NULL, WATTS(LEAST_POWER_LIMIT))                                         \
	X("power.max_limit", NULL, WATTS(MOST_POWER_LIMIT))                                          \
	X("clocks.current.graphics", "clocks.gr", MHZ(graphics_clock(gpu)))                          \
	X("clocks.current.sm", "clocks.sm", MHZ(graphics_clock(gpu)))                                \
	X("clocks.current.video", "clocks.video", MHZ(graphics_clock(gpu)))                          \
	X("clocks.current.memory", "clocks.mem", MHZ(MEMORY_CLOCK))                                  \
	X("clocks.applications.graphics", "clocks.applications.gr",                                  \
	  MHZ(value_of(gpu, "applications_clock", DEFAULT_CLOCK)))                                   \
	X("clocks.applications.memory", "clocks.applications.mem", MHZ(MEMORY_CLOCK))                \
	X("clocks.default_applications.graphics", "clocks.default_applications.gr", MHZ(DEFAULT_CLOCK)) \
	X("clocks.default_applications.memory", "clocks.default_applications.mem", MHZ(MEMORY_CLOCK)) \
	X("clocks.max.graphics", "clocks.max.gr", MHZ(MOST_CLOCK))                                   \
	X("clocks.max.sm", NULL, MHZ(MOST_CLOCK))                                                    \
	X("clocks.max.memory", "clocks.max.mem", MHZ(MEMORY_CLOCK))

#define SPELLINGS(name, other, value) { name, other },
static const struct { const char *name, *other; } spellings[] = { FIELDS(SPELLINGS) };

const char *field(const struct gpu *gpu, const char *name)
{
#define VALUE(own, other, value) if (!strcmp(name, own)) return value;
	FIELDS(VALUE)
	return NULL;
}

void print_fields(void)
{
	puts("List of valid properties to query for the switch \"--query-gpu\":\n");
	for (unsigned i = 0; i < COUNT(spellings); i++) {
		const char *name = spellings[i].name, *other = spellings[i].other;

		if (!strncmp(name, "clocks_event_", strlen("clocks_event_")))
			other = text("clocks_throttle_%s", name + strlen("clocks_event_"));
		printf(other ? "\"%s\" or \"%s\"\n\n" : "\"%s\"\n\n", name, other);
	}
}

/* Newer drivers call throttle reasons event reasons. */
const char *full_name(const char *name)
{
	if (!strncmp(name, "clocks_throttle_", strlen("clocks_throttle_")))
		return text("clocks_event_%s", name + strlen("clocks_throttle_"));
	for (unsigned i = 0; i < COUNT(spellings); i++)
		if (spellings[i].other && !strcmp(name, spellings[i].other))
			return spellings[i].name;
	return name;
}
