// A stand-in for libnvidia-ml.so.1. With -DOLD it lacks what newer drivers added.
//
// The codes, layouts and versions are those of nvml.h. Like the real library,
// it refuses a struct whose version it does not know.
#include "state.h"

enum {
	INVALID_ARGUMENT = 2,
	NOT_SUPPORTED = 3,
	NOT_FOUND = 6,
	INSUFFICIENT_SIZE = 7,
	ARGUMENT_VERSION_MISMATCH = 25,
};

// A handle is a card's number plus this, so that it is never NULL.
enum { FIRST_HANDLE = 0x10000 };

static long card_of(void *device) { return (long)device - FIRST_HANDLE; }

static long long state(void *device, const char *key) { return get(card_of(device), key); }

static double nanoseconds(void) {
	struct timespec t;
	clock_gettime(CLOCK_REALTIME, &t);
	return t.tv_sec * 1e9 + t.tv_nsec;
}

// FAIL_AS returns from a function if the state has a fault for that call.
#define FAIL_AS(call)                            \
	do {                                         \
		int code = fault(card_of(device), call); \
		if (code) {                              \
			return code;                         \
		}                                        \
	} while (0)

// GETTER defines a function that gives one value.
#define GETTER(name, type, call, value) \
	int name(void *device, type *out) { \
		FAIL_AS(call);                  \
		*out = value;                   \
		return 0;                       \
	}

// The library, and who the cards are.

int nvmlInit_v2(void) {
	fault(0, "start"); // It only sleeps here.
	return get(0, "fail_init");
}

int nvmlShutdown(void) { return 0; }

const char *nvmlErrorString(int code) { return code ? "fake error" : "fake success"; }

int nvmlSystemGetDriverVersion(char *out, unsigned size) {
	snprintf(out, size, "580.1");
	return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
	*count = get(0, "count");
	return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) {
	*device = (void *)((long)FIRST_HANDLE + index);
	return fault(index, "handle");
}

int nvmlDeviceGetName(void *device, char *out, unsigned size) {
	write_name(card_of(device), out, size);
	return 0;
}

int nvmlDeviceGetUUID(void *device, char *out, unsigned size) {
	long card = card_of(device);
	snprintf(out, size, "%s-%ldaaa-0", card < MIG ? "GPU" : "MIG", card % MIG);
	return 0;
}

int nvmlDeviceGetMigMode(void *device, unsigned *mode, unsigned *pending) {
	*mode = state(device, "mig");
	*pending = *mode;
	return 0;
}

// A partitioned card has one instance, in the third of its seven slots.
int nvmlDeviceGetMigDeviceHandleByIndex(void *device, unsigned slot, void **instance) {
	*instance = (char *)device + MIG;
	return slot == 2 ? 0 : NOT_FOUND;
}

GETTER(nvmlDeviceGetMaxMigDeviceCount, unsigned, "mig", 7)

// Gauges and counters.

GETTER(nvmlDeviceGetDisplayActive, unsigned, "display", state(device, "display"))
GETTER(nvmlDeviceGetPowerUsage, unsigned, "power", 1000 * state(device, "watts"))
GETTER(nvmlDeviceGetEnforcedPowerLimit, unsigned, "power", 400000)
GETTER(nvmlDeviceGetMaxPcieLinkWidth, unsigned, "lanes", 16)
GETTER(nvmlDeviceGetCurrPcieLinkWidth, unsigned, "lanes", state(device, "lanes"))
GETTER(nvmlDeviceGetCurrentClocksThrottleReasons, u64, "reasons", state(device, "reasons"))

int nvmlDeviceGetTemperature(void *device, int sensor, unsigned *celsius) {
	FAIL_AS("temperature");
	*celsius = 60;
	return 0;
}

int nvmlDeviceGetClockInfo(void *device, int which, unsigned *mhz) {
	enum { MEMORY_CLOCK = 2 };
	FAIL_AS(which == MEMORY_CLOCK ? "memory_clock" : "clock");
	*mhz = which == MEMORY_CLOCK ? 1600 : 1400;
	return 0;
}

int nvmlDeviceGetMaxClockInfo(void *device, int which, unsigned *mhz) {
	return nvmlDeviceGetClockInfo(device, which, mhz);
}

int nvmlDeviceGetPcieThroughput(void *device, int receiving, unsigned *kib_per_s) {
	FAIL_AS("pcie");
	*kib_per_s = receiving ? state(device, "pcie_kb") : 0;
	return 0;
}

struct utilization {
	unsigned gpu, memory;
};

int nvmlDeviceGetUtilizationRates(void *device, struct utilization *out) {
	FAIL_AS("utilization");
	if (state(device, "mig")) {
		return NOT_SUPPORTED;
	}
	out->gpu = state(device, "utilization");
	out->memory = out->gpu;
	return 0;
}

struct memory {
	u64 total, free, used;
};

// In this first version of the call, the driver's reserve counts as used.
int nvmlDeviceGetMemoryInfo(void *device, struct memory *out) {
	FAIL_AS("memory");
	out->total = total_memory(card_of(device));
	out->used = state(device, "memory") + reserved_memory(card_of(device));
	out->free = out->total - out->used;
	return 0;
}

// The counter is what the card had used at the last change of state, plus its
// power times the time since. It is off by "energy_error" percent.
int nvmlDeviceGetTotalEnergyConsumption(void *device, u64 *millijoules) {
	FAIL_AS("energy");
	long long since;
	double exact;
	do { // The state may change between two of these reads.
		since = state(device, "since");
		exact = state(device, "millijoules") + state(device, "watts") * (nanoseconds() - since) / 1e6;
	} while (since != state(device, "since"));
	*millijoules = exact * (100 + state(device, "energy_error")) / 100;
	return 0;
}

// Processes.

struct process {
	unsigned pid;
	u64 memory;
	unsigned gpu_instance, compute_instance;
};

// list gives the process whose PID is under pid_key, if any, and some strangers.
static int list(void *device, const char *pid_key, unsigned strangers, unsigned first_stranger, unsigned *count, struct process *out) {
	FAIL_AS("processes");
	unsigned room = *count;
	unsigned pid = state(device, pid_key);
	*count = strangers + (pid != 0);
	if (room < *count) {
		return INSUFFICIENT_SIZE;
	}
	for (unsigned i = 0; i < strangers; i++) {
		out[i] = (struct process){first_stranger + i, 1 << 30};
	}
	if (pid) {
		out[strangers] = (struct process){pid, state(device, "pid_memory")};
	}
	return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, struct process *out) {
	return list(device, "pid", state(device, "strangers"), 1999999000, count, out);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(void *device, unsigned *count, struct process *out) {
	return list(device, "graphics_pid", state(device, "graphics_strangers"), 1999998000, count, out);
}

int nvmlDeviceGetMPSComputeRunningProcesses_v3(void *device, unsigned *count, struct process *out) {
	return list(device, "mps_pid", 0, 0, count, out);
}

#ifndef OLD

GETTER(nvmlDeviceGetMemoryBusWidth, unsigned, "bus", 5120)
GETTER(nvmlDeviceGetC2cModeInfoV, unsigned, "c2c", state(device, "c2c"))
GETTER(nvmlDeviceGetCurrentClocksEventReasons, u64, "reasons", state(device, "reasons"))

struct memory_v2 {
	unsigned version;
	u64 total, reserved, free, used;
};

int nvmlDeviceGetMemoryInfo_v2(void *device, struct memory_v2 *out) {
	// Most versions are the struct's size, with a number in the top byte.
	if (out->version != (sizeof *out | 2 << 24)) {
		return ARGUMENT_VERSION_MISMATCH;
	}
	FAIL_AS("memory");
	long card = card_of(device);
	out->total = card < MIG ? total_memory(card) : total_memory(card) / 8;
	out->reserved = reserved_memory(card);
	out->used = state(device, "memory");
	out->free = out->total - out->reserved - out->used;
	return 0;
}

struct field {
	unsigned id, scope;
	long long time, latency;
	unsigned type, code;
	u64 value;
};

static void fill_field(void *device, struct field *f) {
	enum { NVLINK_SENT = 138, NVLINK_RECEIVED = 139, INSTANT_POWER = 186 };
	enum { UNSIGNED_INT = 1, UNSIGNED_LONG_LONG = 3 };
	int all_links = f->scope == ~0u;

	if (f->id == INSTANT_POWER) {
		f->type = UNSIGNED_INT;
		f->code = fault(card_of(device), "power");
		// The value is a union, so the half that a 32-bit one leaves is rubbish.
		f->value = 0xbadULL << 32 | 1000 * state(device, "watts");
	} else if (f->id == NVLINK_RECEIVED && all_links) {
		f->type = UNSIGNED_LONG_LONG;
		f->value = state(device, "nvlink_kib");
	} else if (f->id == NVLINK_SENT && all_links) {
		f->type = UNSIGNED_LONG_LONG;
		f->value = 7;
	} else {
		f->code = NOT_SUPPORTED;
	}
}

int nvmlDeviceGetFieldValues(void *device, int count, struct field *fields) {
	FAIL_AS("fields");
	for (int i = 0; i < count; i++) {
		fill_field(device, &fields[i]);
	}
	return 0;
}

// The performance monitor. The versions of its structs are a plain 1.

struct support {
	unsigned version, supported;
};

struct sample {
	long card;
	double at;
};

struct metrics {
	unsigned version, count;
	struct sample *older, *newer;
	struct {
		unsigned id, code;
		double value;
		char *names[3];
	} metric[];
};

int nvmlGpmQueryDeviceSupport(void *device, struct support *out) {
	if (out->version != 1) {
		return ARGUMENT_VERSION_MISMATCH;
	}
	out->supported = !state(device, "no_gpm");
	return 0;
}

int nvmlGpmSampleAlloc(struct sample **out) {
	*out = calloc(1, sizeof **out);
	return 0;
}

int nvmlGpmSampleFree(struct sample *sample) {
	free(sample);
	return 0;
}

int nvmlGpmSampleGet(void *device, struct sample *out) {
	FAIL_AS("gpm");
	*out = (struct sample){card_of(device), nanoseconds()};
	return 0;
}

// Each metric's percentage is five times its id.
int nvmlGpmMetricsGet(struct metrics *request) {
	if (request->version != 1) {
		return ARGUMENT_VERSION_MISMATCH;
	}
	if (request->newer->at - request->older->at < 1e8) {
		return INVALID_ARGUMENT;
	}
	for (unsigned i = 0; i < request->count; i++) {
		unsigned id = request->metric[i].id;
		request->metric[i].code = id == get(request->newer->card, "no_metric") ? NOT_SUPPORTED : 0;
		request->metric[i].value = 5.0 * id;
	}
	return 0;
}

#endif
