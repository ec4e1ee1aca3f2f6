// SPDX-License-Identifier: MIT
/* twheel status: says whether the module can be used, and what to do if it cannot. */

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "times.h"

#define DEVICE "/dev/twheel"
#define MODULE "/sys/module/twheel"
#define GROUP "twheel"

static const struct {
	const char *name, *label;
	uint64_t bit;
} features[] = {
	{ "cells", "cells:", TWHEEL_FEATURE_CELLS },
	{ "tables", "tables:", TWHEEL_FEATURE_TABLES },
	{ "fine", "fine:", TWHEEL_FEATURE_FINE },
	{ "signals", "signals:", TWHEEL_FEATURE_SIGNALS },
};

static bool signatures_are_enforced(void)
{
	char enforce[8], lockdown[128];

	read_text(AT_FDCWD, "/sys/module/module/parameters/sig_enforce", enforce, sizeof(enforce));
	read_text(AT_FDCWD, "/sys/kernel/security/lockdown", lockdown, sizeof(lockdown));
	return enforce[0] == 'Y' || (lockdown[0] && !strstr(lockdown, "[none]"));
}

static bool user_is_member(const struct group *group)
{
	const struct passwd *user = getpwuid(geteuid());

	for (char **member = group->gr_mem; user && *member; member++) {
		if (!strcmp(*member, user->pw_name))
			return true;
	}
	return false;
}

static const char *advise_on_access(void)
{
	const struct group *group = getgrnam(GROUP);
	struct stat device;

	if (!group)
		return "Create the group with 'groupadd --system twheel', join it, install twheel's udev rule and reload the module.";
	if (stat(DEVICE, &device) || device.st_gid != group->gr_gid || !(device.st_mode & 0020))
		return "The device is not open to the group twheel. Install twheel's udev rule, and run 'udevadm trigger --name-match=twheel' as root.";
	if (user_is_member(group))
		return "You have joined the group twheel since you logged in. Log in again, or run 'newgrp twheel'.";
	return "Join the group with 'sudo usermod -aG twheel $USER', then log in again.";
}

static const char *advise(int error, bool loaded)
{
	if (error == -EACCES)
		return advise_on_access();
	if (error == -EPERM)
		return "A container or service manager forbids the device. Allow it: 'docker run --device /dev/twheel', or DeviceAllow=/dev/twheel in a systemd unit.";
	if (loaded && access(DEVICE, F_OK))
		return "The module is loaded, but its device is not in this /dev. Pass it in: 'docker run --device /dev/twheel', or PrivateDevices=no in a systemd unit.";
	if (loaded)
		return twheel_strerror(error);
	if (signatures_are_enforced())
		return "Install the module (the twheel-dkms package, or 'make install-dkms') and run 'modprobe twheel' as root. This kernel loads only signed modules, so first enrol the key: 'mokutil --import /var/lib/dkms/mok.pub'.";
	return "Install the module (the twheel-dkms package, or 'make install-dkms') and run 'modprobe twheel' as root.";
}

/* This does not call twheel_open(), which folds together errors that need different advice. */
static int query_device(struct twheel_info *info)
{
	int fd = open(DEVICE, O_RDWR | O_CLOEXEC);
	struct twheel *queue = NULL;
	int error = fd < 0 ? -errno : twheel_adopt(&queue, fd);

	if (!error)
		must(twheel_get_info(queue, info), "ask about the queue");
	twheel_close(queue);
	return error;
}

static const char *json_bool(bool value)
{
	return value ? "true" : "false";
}

/* Prints a member of the JSON object, or a line of the report. An empty @value is unknown. */
static void print_item(bool json, const char *name, const char *value, const char *label,
		       const char *words)
{
	if (json)
		printf(",\"%s\":%s", name, *value ? value : "null");
	else if (*value)
		printf("%-17s %s\n", label, words);
}

/* @info is NULL if the device cannot be used. The module's parameters may be readable even so. */
static void print_limits(bool json, const struct twheel_info *info)
{
	char value[32];

	if (info)
		snprintf(value, sizeof(value), "%llu", info->tick_ns);
	else
		read_text(AT_FDCWD, MODULE "/parameters/tick_ns", value, sizeof(value));
	print_item(json, "tick_ns", value, "tick:", format_duration(strtoll(value, NULL, 10)).text);
	read_text(AT_FDCWD, MODULE "/parameters/wheel_size", value, sizeof(value));
	print_item(json, "wheel_size", value, "slots per level:", value);
	read_text(AT_FDCWD, MODULE "/parameters/max_user_timers", value, sizeof(value));
	print_item(json, "max_user_timers", value, "timers per user:", value);
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		bool offered = info && info->features & features[i].bit;

		print_item(json, features[i].name, info ? json_bool(offered) : "",
			   features[i].label, offered ? "yes" : "no");
	}
}

static void print_string_member(const char *name, const char *value)
{
	printf(",\"%s\":", name);
	if (value)
		print_json_string(value);
	else
		fputs("null", stdout);
}

int run_status(const struct arguments *arguments)
{
	const char *backend = NULL, *setting = getenv("TWHEEL_BACKEND");
	struct twheel_info info;
	int error = query_device(&info);
	bool loaded = !error || !access(MODULE, F_OK);
	struct twheel *queue;

	if (!twheel_open(&queue, TWHEEL_BACKEND_BEST, 0)) {
		backend = backend_name(queue);
		twheel_close(queue);
	}
	if (arguments->json) {
		printf("{\"loaded\":%s,\"usable\":%s", json_bool(loaded), json_bool(!error));
		print_limits(true, error ? NULL : &info);
		print_string_member("backend", backend);
		print_string_member("error", error ? strerror(-error) : NULL);
		print_string_member("advice", error ? advise(error, loaded) : NULL);
		puts("}");
	} else {
		printf("module:           %s\n", loaded ? "loaded" : "not loaded");
		printf(DEVICE ":      %s\n", error ? strerror(-error) : "usable");
		print_limits(false, error ? NULL : &info);
		printf("best back end:    %s", backend ? backend : "none");
		if (setting)
			printf(" (TWHEEL_BACKEND=%s)", setting);
		putchar('\n');
		if (error)
			printf("\n%s\n", advise(error, loaded));
	}
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
