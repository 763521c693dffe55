// A stand-in for libnvidia-ml.so.1 and, with -DSMI, for nvidia-smi. Every call
// reads the file named by FAKE_GPU_STATE, whose lines are "CARD KEY VALUE".
// With -DOLD it lacks what newer drivers added.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef unsigned long long u64;
enum { NOT_SUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7, MIG = 100 };

static long long get(long card, const char *key) {
	char text[32768] = "\n", needle[96];
	FILE *f = fopen(getenv("FAKE_GPU_STATE"), "r");
	if (!f) abort();
	text[1 + fread(text + 1, 1, sizeof text - 2, f)] = 0;
	fclose(f);
	int n = snprintf(needle, sizeof needle, "\n%ld %s ", card % MIG, key);
	char *at = strstr(text, needle);
	return at ? atoll(at + n) : 0;
}

// fault sleeps and fails as the state asks, for one kind of call or for all.
static int fault(long card, const char *call) {
	char key[64];
	snprintf(key, sizeof key, "sleep_%s", call);
	long long ms = get(card, key);
	if (ms) nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
	snprintf(key, sizeof key, "fail_%s", call);
	int code = get(card, key);
	return code ? code : get(card, "fail_all");
}

static const u64 TOTAL = 80ULL << 30, RESERVED = 900 << 20;

#ifdef SMI

static void cell(long c, const char *f) {
	if (!strcmp(f, "index")) printf("%ld", c);
	else if (!strcmp(f, "uuid")) printf("GPU-%ldaaa-0", c);
	else if (!strcmp(f, "name")) printf("Fake, model %lld", get(c, "model"));
	else if (!strcmp(f, "driver_version")) printf("580.1");
	else if (fault(c, f)) printf(strchr(f, 'u') ? "[N/A]" : "[Not Supported]");
	else if (!strcmp(f, "memory.total")) printf("%llu", TOTAL >> 20);
	else if (!strcmp(f, "memory.used")) printf("%lld", get(c, "memory") >> 20);
	else if (!strcmp(f, "utilization.gpu")) printf("%lld", get(c, "utilization"));
	else if (!strncmp(f, "power.draw", 10)) printf("%lld.00", get(c, "watts"));
	else if (!strcmp(f, "power.limit")) printf("400.00");
	else if (!strcmp(f, "temperature.gpu")) printf("60");
	else if (!strcmp(f, "clocks.sm")) printf("1400");
	else if (!strcmp(f, "clocks.mem")) printf("1600");
	else if (!strcmp(f, "pcie.link.width.max")) printf("16");
	else if (!strcmp(f, "pcie.link.width.current")) printf("%lld", get(c, "lanes"));
	else printf("0x%016llx", get(c, "reasons"));
}

int main(int argc, char **argv) {
	if (get(0, "fail_new_fields") && strstr(argv[1], "instant")) {
		puts("Field \"power.draw.instant\" is not a valid field to query.\n");
		return 2;
	}
	do {
		if (fault(0, "smi")) {
			puts("Unable to determine the device handle");
			return 9;
		}
		for (long c = 0; c < get(0, "count"); c++) {
			char fields[1024];
			snprintf(fields, sizeof fields, "%s", strchr(argv[1], '=') + 1);
			for (char *f = strtok(fields, ","); f; f = strtok(NULL, ",")) {
				printf(f == fields ? "" : ", ");
				cell(c, f);
			}
			putchar('\n');
		}
		fflush(stdout);
	} while (argc > 4 && usleep(1000 * atoi(argv[4])) == 0);
}

#else

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_REALTIME, &t);
	return t.tv_sec * 1e9 + t.tv_nsec;
}

// A handle is the card's index from 0x10000, plus MIG for its instance.
#define CARD(d) ((long)(d) - 0x10000)
#define CHECK(d, call) for (int code = fault(CARD(d), call); code;) return code
#define GETTER(name, type, call, value) int name(void *d, type *out) { CHECK(d, call); *out = value; return 0; }

int nvmlInit_v2(void) { return get(0, "fail_init") ? get(0, "fail_init") : (fault(0, "start"), 0); }
int nvmlShutdown(void) { return 0; }
const char *nvmlErrorString(int code) { return code ? "fake error" : "fake success"; }
int nvmlSystemGetDriverVersion(char *s, unsigned n) { return snprintf(s, n, "580.1") < 0; }
int nvmlDeviceGetCount_v2(unsigned *n) { *n = get(0, "count"); return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned i, void **d) { *d = (void *)(0x10000L + i); return fault(i, "handle"); }
int nvmlDeviceGetName(void *d, char *s, unsigned n) { return snprintf(s, n, "Fake, model %lld", get(CARD(d), "model")) < 0; }
int nvmlDeviceGetUUID(void *d, char *s, unsigned n) { return snprintf(s, n, "%s-%ldaaa-0", CARD(d) < MIG ? "GPU" : "MIG", CARD(d) % MIG) < 0; }
int nvmlDeviceGetMigMode(void *d, unsigned *mode, unsigned *pending) { *mode = *pending = get(CARD(d), "mig"); return 0; }
int nvmlDeviceGetMigDeviceHandleByIndex(void *d, unsigned i, void **out) { *out = (char *)d + MIG; return i == 2 ? 0 : NOT_FOUND; }
GETTER(nvmlDeviceGetMaxMigDeviceCount, unsigned, "", 7)
GETTER(nvmlDeviceGetPowerUsage, unsigned, "power", 1000 * get(CARD(d), "watts"))
GETTER(nvmlDeviceGetEnforcedPowerLimit, unsigned, "power", 400000)
GETTER(nvmlDeviceGetMaxPcieLinkWidth, unsigned, "", 16)
GETTER(nvmlDeviceGetCurrPcieLinkWidth, unsigned, "", get(CARD(d), "lanes"))
GETTER(nvmlDeviceGetCurrentClocksThrottleReasons, u64, "reasons", get(CARD(d), "reasons"))
int nvmlDeviceGetTemperature(void *d, int sensor, unsigned *c) { CHECK(d, ""); *c = 60; return 0; }
int nvmlDeviceGetClockInfo(void *d, int which, unsigned *mhz) { CHECK(d, ""); *mhz = which == 2 ? 1600 : 1400; return 0; }
int nvmlDeviceGetMaxClockInfo(void *d, int which, unsigned *mhz) { return nvmlDeviceGetClockInfo(d, which, mhz); }
int nvmlDeviceGetPcieThroughput(void *d, int rx, unsigned *kb) { CHECK(d, "pcie"); *kb = rx ? get(CARD(d), "pcie_kb") : 0; return 0; }

int nvmlDeviceGetUtilizationRates(void *d, unsigned *u) {
	CHECK(d, "utilization");
	u[0] = u[1] = get(CARD(d), "utilization");
	return get(CARD(d), "mig") ? NOT_SUPPORTED : 0;
}

int nvmlDeviceGetMemoryInfo(void *d, u64 *m) {
	CHECK(d, "memory");
	m[0] = TOTAL, m[2] = get(CARD(d), "memory") + RESERVED, m[1] = m[0] - m[2];
	return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(void *d, u64 *mj) {
	CHECK(d, "energy");
	long c = CARD(d);
	for (long long since = 0; since != get(c, "since");) { // the state may change between reads
		since = get(c, "since");
		*mj = (get(c, "millijoules") + get(c, "watts") * (now() - since) / 1e6) * (100 + get(c, "energy_error")) / 100;
	}
	return 0;
}

struct process { unsigned pid; u64 memory; unsigned gi, ci; };
int nvmlDeviceGetComputeRunningProcesses_v3(void *d, unsigned *n, struct process *p) {
	CHECK(d, "processes");
	unsigned room = *n, pid = get(CARD(d), "pid");
	*n = (pid != 0) + get(CARD(d), "strangers");
	if (room < *n) return TOO_SMALL;
	for (unsigned i = 0; i < *n; i++) p[i] = (struct process){1999999990 + i, 1 << 30};
	if (pid) p[0] = (struct process){pid, get(CARD(d), "pid_memory")};
	return 0;
}

#ifndef OLD
GETTER(nvmlDeviceGetMemoryBusWidth, unsigned, "", 5120)
GETTER(nvmlDeviceGetCurrentClocksEventReasons, u64, "reasons", get(CARD(d), "reasons"))

int nvmlDeviceGetMemoryInfo_v2(void *d, u64 *m) { // version, total, reserved, free, used
	CHECK(d, "memory");
	m[1] = CARD(d) < MIG ? TOTAL : TOTAL / 8, m[2] = RESERVED, m[4] = get(CARD(d), "memory"), m[3] = m[1] - m[2] - m[4];
	return 0;
}

struct field { unsigned id, scope; long long time, latency; unsigned type, code; u64 value; };
int nvmlDeviceGetFieldValues(void *d, int n, struct field *f) {
	CHECK(d, "fields");
	for (; n--; f++) {
		if (f->id == 186) f->type = 1, f->code = fault(CARD(d), "power"), f->value = 0xbadULL << 32 | 1000 * get(CARD(d), "watts");
		else if (f->id == 139 && f->scope == ~0u) f->type = 3, f->value = get(CARD(d), "nvlink_kib");
		else if (f->id == 138 && f->scope == ~0u) f->type = 3, f->value = 7;
		else f->code = NOT_SUPPORTED;
	}
	return 0;
}

struct sample { long card; double at; };
struct metrics { unsigned version, n; struct sample *older, *newer; struct { unsigned id, code; double value; char *names[3]; } m[]; };
int nvmlGpmQueryDeviceSupport(void *d, unsigned *s) { s[1] = 1; return 0; }
int nvmlGpmSampleAlloc(struct sample **s) { *s = calloc(1, sizeof **s); return 0; }
int nvmlGpmSampleFree(struct sample *s) { free(s); return 0; }
int nvmlGpmSampleGet(void *d, struct sample *s) { CHECK(d, "gpm"); *s = (struct sample){CARD(d), now()}; return 0; }
int nvmlGpmMetricsGet(struct metrics *g) {
	if (g->newer->at - g->older->at < 1e8) return 2;
	for (unsigned i = 0; i < g->n; i++) g->m[i].code = 0, g->m[i].value = 5.0 * g->m[i].id;
	return 0;
}
#endif
#endif
