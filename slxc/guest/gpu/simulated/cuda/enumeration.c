/* A libcuda that finds and describes GPUs. Whatever would use one fails. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "../driver.h"

enum {
	CUDA_SUCCESS = 0,
	CUDA_ERROR_INVALID_VALUE = 1,
	CUDA_ERROR_NOT_INITIALIZED = 3,
	CUDA_ERROR_DEVICE_UNAVAILABLE = 46,
	CUDA_ERROR_NO_DEVICE = 100,
	CUDA_ERROR_INVALID_DEVICE = 101,
	CUDA_ERROR_ECC_UNCORRECTABLE = 214,
	CUDA_ERROR_NOT_FOUND = 500,
	CUDA_ERROR_NOT_SUPPORTED = 801,
	CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803,
	CUDA_ERROR_UNKNOWN = 999,
};

#define ERROR(name, text) { CUDA_##name, "CUDA_" #name, text }
static const struct { int number; const char *name, *text; } errors[] = {
	ERROR(SUCCESS, "no error"),
	ERROR(ERROR_INVALID_VALUE, "invalid argument"),
	ERROR(ERROR_NOT_INITIALIZED, "initialization error"),
	ERROR(ERROR_DEVICE_UNAVAILABLE, "CUDA-capable device(s) is/are busy or unavailable"),
	ERROR(ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
	ERROR(ERROR_INVALID_DEVICE, "invalid device ordinal"),
	ERROR(ERROR_ECC_UNCORRECTABLE, "uncorrectable ECC error encountered"),
	ERROR(ERROR_NOT_FOUND, "named symbol not found"),
	ERROR(ERROR_NOT_SUPPORTED, "operation not supported: slxc simulates these GPUs, and they run no CUDA"),
	ERROR(ERROR_SYSTEM_DRIVER_MISMATCH, "system has unsupported display driver / cuda driver combination"),
	ERROR(ERROR_UNKNOWN, "unknown error"),
};

#define ALSO(name, function) __typeof__(function) name __attribute__((alias(#function)))
#define REQUIRE(condition, failure) \
	do {                        \
		if (!(condition))   \
			return failure; \
	} while (0)
#define BEGIN(answer)                                     \
	REQUIRE(device_count, CUDA_ERROR_NOT_INITIALIZED); \
	REQUIRE(answer, CUDA_ERROR_INVALID_VALUE)
#define BEGIN_ON(device, answer) \
	BEGIN(answer);           \
	REQUIRE(device >= 0 && device < device_count, CUDA_ERROR_INVALID_DEVICE)

static struct gpu *devices[MOST_GPUS * MOST_INSTANCES];
static int device_count;

static int all_devices(struct gpu **all)
{
	int count = 0;

	for (unsigned i = 0; i < driver.count; i++) {
		if (!driver.gpus[i]->is_divided)
			all[count++] = driver.gpus[i];
		for (unsigned j = 0; j < driver.gpus[i]->instance_count; j++)
			all[count++] = driver.gpus[i]->instances[j];
	}
	return count;
}

/* The list ends before the first word that names no device. -1 if it names one twice. */
static int choose(const char *list, struct gpu **all, int count)
{
	char text[4096], *rest = text, *word, *end;
	int chosen = 0;

	snprintf(text, sizeof(text), "%s", list);
	while ((word = strsep(&rest, ","))) {
		long index = strtol(word, &end, 10);
		struct gpu *gpu = end == word ? find_by_uuid(word + strspn(word, " ")) :
				  index >= 0 && index < count ? all[index] : NULL;

		if (gpu && gpu->is_divided)
			gpu = gpu->instances[0];
		if (!gpu)
			break;
		for (int i = 0; i < chosen; i++)
			REQUIRE(devices[i] != gpu, -1);
		devices[chosen++] = gpu;
	}
	return chosen;
}

int cuInit(unsigned flags)
{
	struct gpu *all[COUNT(devices)];
	const char *list = getenv("CUDA_VISIBLE_DEVICES");

	REQUIRE(!flags, CUDA_ERROR_INVALID_VALUE);
	if (device_count)
		return CUDA_SUCCESS;
	REQUIRE(load_driver(), CUDA_ERROR_NO_DEVICE);
	REQUIRE(!has_mismatch(), CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
	int count = all_devices(list ? all : devices);
	if (list)
		count = choose(list, all, count);
	REQUIRE(count >= 0, CUDA_ERROR_INVALID_DEVICE);
	REQUIRE(count, CUDA_ERROR_NO_DEVICE);
	for (int i = 0; i < count; i++) {
		await_gpu(devices[i]);
		REQUIRE(!has_fault(devices[i], "lost"), CUDA_ERROR_UNKNOWN);
		if (devices[i]->parent) { /* a process gets only one MIG instance, and nothing else */
			devices[0] = devices[i];
			count = 1;
		}
	}
	device_count = count;
	return CUDA_SUCCESS;
}

int cuDriverGetVersion(int *version)
{
	REQUIRE(version, CUDA_ERROR_INVALID_VALUE);
	REQUIRE(load_driver(), CUDA_ERROR_NO_DEVICE);
	*version = cuda_version_number();
	return CUDA_SUCCESS;
}

static int describe_error(int number, const char **text, bool wants_name)
{
	REQUIRE(text, CUDA_ERROR_INVALID_VALUE);
	*text = NULL;
	for (unsigned i = 0; i < COUNT(errors); i++)
		if (errors[i].number == number)
			*text = wants_name ? errors[i].name : errors[i].text;
	return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

int cuGetErrorName(int number, const char **name)
{
	return describe_error(number, name, true);
}

int cuGetErrorString(int number, const char **text)
{
	return describe_error(number, text, false);
}

int cuDeviceGetCount(int *count)
{
	BEGIN(count);
	*count = device_count;
	return CUDA_SUCCESS;
}

int cuDeviceGet(int *device, int ordinal)
{
	BEGIN_ON(ordinal, device);
	*device = ordinal;
	return CUDA_SUCCESS;
}

int cuDeviceGetName(char *name, int size, int device)
{
	BEGIN_ON(device, name && size > 0);
	struct gpu *gpu = devices[device];
	snprintf(name, size, gpu->parent ? "%s MIG %s" : "%s", gpu->name, gpu->profile);
	return CUDA_SUCCESS;
}

static int give_uuid(const struct gpu *gpu, unsigned char *bytes)
{
	for (const char *rest = gpu->uuid + strlen("GPU"); *rest; rest += 2) {
		rest += *rest == '-';
		*bytes++ = strtol((char[]){ rest[0], rest[1], 0 }, NULL, 16);
	}
	return CUDA_SUCCESS;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int device)
{
	BEGIN_ON(device, uuid);
	return give_uuid(devices[device], uuid);
}

/* For a MIG instance, it gives that of the GPU. */
int cuDeviceGetUuid(unsigned char *uuid, int device)
{
	BEGIN_ON(device, uuid);
	return give_uuid(devices[device]->parent ? devices[device]->parent : devices[device], uuid);
}

int cuDeviceTotalMem_v2(size_t *bytes, int device)
{
	BEGIN_ON(device, bytes);
	*bytes = (size_t)devices[device]->memory << 20;
	return CUDA_SUCCESS;
}

int cuDeviceComputeCapability(int *major, int *minor, int device)
{
	BEGIN_ON(device, major && minor);
	*major = devices[device]->major_capability;
	*minor = devices[device]->minor_capability;
	return CUDA_SUCCESS;
}

int cuDeviceGetPCIBusId(char *id, int size, int device)
{
	BEGIN_ON(device, id && size > 0);
	snprintf(id, size, "%s", devices[device]->bus_id + 4);
	return CUDA_SUCCESS;
}

int cuDeviceGetByPCIBusId(int *device, const char *id)
{
	BEGIN(device && id);
	for (*device = 0; *device < device_count; ++*device)
		if (find_by_bus(id) && find_by_bus(id)->bus == devices[*device]->bus)
			return CUDA_SUCCESS;
	return CUDA_ERROR_INVALID_DEVICE;
}

int cuDeviceCanAccessPeer(int *can, int device, int peer)
{
	BEGIN_ON(device, can);
	BEGIN_ON(peer, can);
	*can = links_between(devices[device], devices[peer]) > 0;
	return CUDA_SUCCESS;
}

/* Those that are not listed are 0, which for most means that the GPU lacks the feature. */
int cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
	BEGIN_ON(device, value && attribute);
	const struct gpu *gpu = devices[device];
	const int all[] = {
		[1] = 1024, /* threads in a block */
		[2] = 1024, [3] = 1024, [4] = 64, /* a block's dimensions */
		[5] = 0x7FFFFFFF, [6] = 0xFFFF, [7] = 0xFFFF, /* a grid's dimensions */
		[8] = 48 << 10, /* a block's shared memory */
		[9] = 64 << 10, /* constant memory */
		[10] = 32, /* the warp's size */
		[12] = 64 << 10, /* a block's registers */
		[13] = MOST_CLOCK * 1000,
		[16] = gpu->multiprocessors,
		[20] = value_of(gpu, "compute_mode", 0),
		[31] = true, /* concurrent kernels */
		[32] = true, /* ECC */
		[33] = gpu->bus,
		[36] = MEMORY_CLOCK * 1000,
		[39] = 2048, /* threads in a multiprocessor */
		[41] = true, /* unified addressing */
		[75] = gpu->major_capability,
		[76] = gpu->minor_capability,
	};

	*value = attribute < COUNT(all) ? all[attribute] : 0;
	return CUDA_SUCCESS;
}

/* building/gpu_driver.py gives it every other name. A program may not show an error's text. */
__attribute__((visibility("hidden"))) int unsupported(void)
{
	static const char notice[] = "libcuda: slxc simulates these GPUs, and they run no CUDA\n";
	static bool is_told;

	if (!is_told)
		is_told = write(STDERR_FILENO, notice, sizeof(notice) - 1) > 0;
	return CUDA_ERROR_NOT_SUPPORTED;
}

/* A context is where a program first meets a GPU that has failed. */
static int refuse_context(int device)
{
	BEGIN_ON(device, true);
	await_gpu(devices[device]);
	REQUIRE(!has_fault(devices[device], "lost"), CUDA_ERROR_UNKNOWN);
	REQUIRE(!has_fault(devices[device], "ecc"), CUDA_ERROR_ECC_UNCORRECTABLE);
	REQUIRE(!has_fault(devices[device], "xid"), CUDA_ERROR_DEVICE_UNAVAILABLE);
	return unsupported();
}

int cuDevicePrimaryCtxRetain(void *context, int device)
{
	return refuse_context(device);
}

int cuCtxCreate_v2(void *context, unsigned flags, int device)
{
	return refuse_context(device);
}
ALSO(cuCtxCreate, cuCtxCreate_v2);

int cuCtxCreate_v3(void *context, void *limits, int count, unsigned flags, int device)
{
	return refuse_context(device);
}

int cuCtxCreate_v4(void *context, void *parameters, unsigned flags, int device)
{
	return refuse_context(device);
}

#define FUNCTION(name, since, function) { #name, since, function }
#define AS_NAMED(name) FUNCTION(name, 0, name)
int cuGetProcAddress(const char *, void **, int, unsigned long long);
int cuGetProcAddress_v2(const char *, void **, int, unsigned long long, int *);

/* By this, bindings find each function as it was in their version of CUDA. The last one counts. */
static const struct { const char *name; int since; void *function; } functions[] = {
	AS_NAMED(cuInit), AS_NAMED(cuDriverGetVersion), AS_NAMED(cuGetErrorName),
	AS_NAMED(cuGetErrorString), AS_NAMED(cuDeviceGetCount), AS_NAMED(cuDeviceGet),
	AS_NAMED(cuDeviceGetName), AS_NAMED(cuDeviceComputeCapability), AS_NAMED(cuDeviceGetPCIBusId),
	AS_NAMED(cuDeviceGetByPCIBusId), AS_NAMED(cuDeviceCanAccessPeer), AS_NAMED(cuDeviceGetAttribute),
	AS_NAMED(cuDevicePrimaryCtxRetain), FUNCTION(cuDeviceTotalMem, 3020, cuDeviceTotalMem_v2),
	AS_NAMED(cuDeviceGetUuid), FUNCTION(cuDeviceGetUuid, 11040, cuDeviceGetUuid_v2),
	AS_NAMED(cuCtxCreate), FUNCTION(cuCtxCreate, 11040, cuCtxCreate_v3),
	FUNCTION(cuCtxCreate, 12050, cuCtxCreate_v4),
	AS_NAMED(cuGetProcAddress), FUNCTION(cuGetProcAddress, 12000, cuGetProcAddress_v2),
};

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long long flags, int *status)
{
	REQUIRE(name && function, CUDA_ERROR_INVALID_VALUE);
	*function = unsupported;
	for (unsigned i = 0; i < COUNT(functions); i++)
		if (!strcmp(functions[i].name, name) && functions[i].since <= version)
			*function = functions[i].function;
	if (status)
		*status = 0;
	return CUDA_SUCCESS;
}

int cuGetProcAddress(const char *name, void **function, int version, unsigned long long flags)
{
	return cuGetProcAddress_v2(name, function, version, flags, NULL);
}
