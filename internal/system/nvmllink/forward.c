//go:build linux && cgo && !nonvml

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Our definitions are hidden, so that dlsym finds the driver's function and not
// ours. They are weak, so that a definition of the host program's own wins.
#define LOCAL __attribute__((weak, visibility("hidden")))

enum { FUNCTION_NOT_FOUND = 13 };

// Every NVML argument travels as an integer, and spare ones are ignored, so one
// signature serves all. TestSymbols checks that.
#define PARAMS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, uintptr_t h
#define ARGS a, b, c, d, e, f, g, h

// find returns the driver's function of that name, or NULL. Nothing is cached,
// since the host program may unload the library.
static void *find(const char *name) {
	void *fn = dlsym(RTLD_DEFAULT, name);
	if (fn == NULL) {
		// A host that links NVML itself now reaches it through here, and its
		// linker may have dropped the library as unused.
		int flags = strncmp(name, "nvmlInit", 8) == 0 ? RTLD_GLOBAL : RTLD_NOLOAD;
		void *lib = dlopen("libnvidia-ml.so.1", RTLD_LAZY | flags);
		fn = lib ? dlsym(lib, name) : NULL;
		dlerror(); // This clears the message, so that the host program does not find it.
	}
	return fn;
}

static __attribute__((noinline)) int forward(PARAMS, const char *name) {
	int (*fn)(PARAMS) = (int (*)(PARAMS))find(name);
	return fn ? fn(ARGS) : FUNCTION_NOT_FOUND;
}

#define FORWARD(name) LOCAL int name(PARAMS) { return forward(ARGS, #name); }
#include "symbols.h"

// This is the one function that returns a string in place of a code.
LOCAL const char *nvmlErrorString(int code) {
	const char *(*fn)(int) = (const char *(*)(int))find("nvmlErrorString");
	return fn ? fn(code) : "NVML is not loaded";
}

// names_loader looks at the first loaded object, which is the program itself.
// Only a dynamically linked program names a loader.
static int names_loader(struct dl_phdr_info *info, size_t size, void *found) {
	(void)size;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		*(int *)found |= info->dlpi_phdr[i].p_type == PT_INTERP;
	}
	return 1;
}

LOCAL int scope_is_static(void) {
	int dynamic = 0;
	dl_iterate_phdr(names_loader, &dynamic);
	return !dynamic;
}

// scope_supports_gpm is the C side of SupportsGPM. The struct is nvmlGpmSupport_t.
LOCAL int scope_supports_gpm(unsigned index, unsigned *supported) {
	struct {
		unsigned version;
		unsigned supported;
	} answer = {.version = 1};
	uintptr_t device = 0;

	int code = forward(index, (uintptr_t)&device, 0, 0, 0, 0, 0, 0, "nvmlDeviceGetHandleByIndex_v2");
	if (code == 0) {
		code = forward(device, (uintptr_t)&answer, 0, 0, 0, 0, 0, 0, "nvmlGpmQueryDeviceSupport");
	}
	*supported = answer.supported;
	return code;
}
