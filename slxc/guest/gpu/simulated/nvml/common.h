/* What each of NVML's functions does first. A handle is the address of a struct gpu. */
#include <stdio.h>
#include <string.h>
#include "../driver.h"
#include "types.h"

#define MIB(count) ((wide)(count) << 20)
#define NO_INSTANCE 0xFFFFFFFF
#define ALSO(name, function) __typeof__(function) name __attribute__((alias(#function)))

extern int initializations __attribute__((visibility("hidden")));

#define REQUIRE(condition, failure) \
	do {                        \
		if (!(condition))   \
			return failure; \
	} while (0)
#define VALID(condition) REQUIRE(condition, NVML_ERROR_INVALID_ARGUMENT)
#define SUPPORTED(condition) REQUIRE(condition, NVML_ERROR_NOT_SUPPORTED)
#define BEGIN(are_arguments_valid)                                \
	REQUIRE(initializations > 0, NVML_ERROR_UNINITIALIZED); \
	VALID(are_arguments_valid)
#define BEGIN_ON(gpu, are_arguments_valid)            \
	BEGIN(is_known(gpu) && (are_arguments_valid)); \
	await_gpu(gpu);                                \
	REQUIRE(!has_fault(gpu, "lost"), NVML_ERROR_GPU_IS_LOST)

/* A function that gives one number, which may depend on `gpu`. */
#define GIVES(function, type, is_supported, value) \
	int function(struct gpu *gpu, type *answer) \
	{                                          \
		BEGIN_ON(gpu, answer);             \
		SUPPORTED(is_supported);           \
		*answer = (value);                 \
		return NVML_SUCCESS;               \
	}
#define OF_WHOLE_GPU(function, value) GIVES(function, unsigned, !gpu->parent, value)

static inline int give_text(const char *text, char *buffer, unsigned size)
{
	REQUIRE(strlen(text) < size, NVML_ERROR_INSUFFICIENT_SIZE);
	strcpy(buffer, text);
	return NVML_SUCCESS;
}

/* For a list, whose caller gives the room that it has, and hears how much is needed. */
static inline int make_room(unsigned needed, unsigned *count, const void *list)
{
	unsigned room = list ? *count : 0;

	*count = needed;
	return needed > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}
