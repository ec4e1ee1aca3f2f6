// SPDX-License-Identifier: MIT
/* twheel status */

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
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

/* A string is empty where it is not known. */
struct status {
	bool loaded;
	int error; /* from opening the device */
	struct twheel_info info;
	const char *backend;
	char tick_ns[32], wheel_size[32], max_user_timers[32];
};

static bool signatures_are_enforced(void)
{
	char enforce[8], lockdown[128];

	read_text(AT_FDCWD, "/sys/module/module/parameters/sig_enforce", enforce, sizeof(enforce));
	read_text(AT_FDCWD, "/sys/kernel/security/lockdown", lockdown, sizeof(lockdown));
	return enforce[0] == 'Y' || (lockdown[0] && !strstr(lockdown, "[none]"));
}

static bool is_listed_in(const struct group *group)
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
	if (is_listed_in(group))
		return "You have joined the group twheel since you logged in. Log in again, or run 'newgrp twheel'.";
	return "Join the group with 'sudo usermod -aG twheel $USER', then log in again.";
}

static const char *advise(const struct status *status)
{
	if (status->error == -EACCES)
		return advise_on_access();
	if (status->error == -EPERM)
		return "A container or service manager forbids the device. Allow it: 'docker run --device /dev/twheel', or DeviceAllow=/dev/twheel in a systemd unit.";
	if (status->loaded && access(DEVICE, F_OK))
		return "The module is loaded, but its device is not in this /dev. Pass it in: 'docker run --device /dev/twheel', or PrivateDevices=no in a systemd unit.";
	if (status->loaded)
		return twheel_strerror(status->error);
	if (signatures_are_enforced())
		return "Install the module (the twheel-dkms package, or 'make install-dkms') and run 'modprobe twheel' as root. This kernel loads only signed modules, so first enrol the key: 'mokutil --import /var/lib/dkms/mok.pub'.";
	return "Install the module (the twheel-dkms package, or 'make install-dkms') and run 'modprobe twheel' as root.";
}

static void read_status(struct status *status)
{
	/* Not twheel_open(), which folds together errors that call for different advice. */
	int fd = open(DEVICE, O_RDWR | O_CLOEXEC);
	struct twheel *queue = NULL;

	status->error = fd < 0 ? -errno : twheel_adopt(&queue, fd);
	if (!status->error) {
		must(twheel_get_info(queue, &status->info), "ask about the queue");
		twheel_close(queue);
		snprintf(status->tick_ns, sizeof(status->tick_ns), "%llu", status->info.tick_ns);
	} else {
		read_text(AT_FDCWD, MODULE "/parameters/tick_ns", status->tick_ns,
			  sizeof(status->tick_ns));
	}
	status->loaded = !status->error || !access(MODULE, F_OK);
	read_text(AT_FDCWD, MODULE "/parameters/wheel_size", status->wheel_size,
		  sizeof(status->wheel_size));
	read_text(AT_FDCWD, MODULE "/parameters/max_user_timers", status->max_user_timers,
		  sizeof(status->max_user_timers));

	if (!twheel_open(&queue, TWHEEL_BACKEND_BEST, 0)) {
		status->backend = backend_name(queue);
		twheel_close(queue);
	}
}

static const struct {
	const char *name;
	uint64_t bit;
} features[] = {
	{ "cells", TWHEEL_FEATURE_CELLS },
	{ "tables", TWHEEL_FEATURE_TABLES },
	{ "fine", TWHEEL_FEATURE_FINE },
	{ "signals", TWHEEL_FEATURE_SIGNALS },
};

static void print_plain(const struct status *status)
{
	const char *setting = getenv("TWHEEL_BACKEND");

	printf("module:           %s\n", status->loaded ? "loaded" : "not loaded");
	printf(DEVICE ":      %s\n", status->error ? strerror(-status->error) : "usable");
	if (status->tick_ns[0])
		printf("tick:             %s\n",
		       format_duration(strtoll(status->tick_ns, NULL, 10)).text);
	if (status->wheel_size[0])
		printf("slots per level:  %s\n", status->wheel_size);
	if (status->max_user_timers[0])
		printf("timers per user:  %s\n", status->max_user_timers);
	for (size_t i = 0; !status->error && i < ARRAY_SIZE(features); i++)
		printf("%s:%*s%s\n", features[i].name, 17 - (int)strlen(features[i].name), "",
		       status->info.features & features[i].bit ? "yes" : "no");
	printf("best back end:    %s", status->backend ? status->backend : "none");
	if (setting)
		printf(" (TWHEEL_BACKEND=%s)", setting);
	putchar('\n');
	if (status->error)
		printf("\n%s\n", advise(status));
}

static void print_string_member(const char *name, const char *value)
{
	printf(",\"%s\":", name);
	if (value)
		print_json_string(value);
	else
		fputs("null", stdout);
}

static void print_literal_member(const char *name, const char *value)
{
	printf(",\"%s\":%s", name, *value ? value : "null");
}

static void print_json(const struct status *status)
{
	printf("{\"loaded\":%s", status->loaded ? "true" : "false");
	print_literal_member("usable", status->error ? "false" : "true");
	print_literal_member("tick_ns", status->tick_ns);
	print_literal_member("wheel_size", status->wheel_size);
	print_literal_member("max_user_timers", status->max_user_timers);
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		const char *has = status->info.features & features[i].bit ? "true" : "false";

		print_literal_member(features[i].name, status->error ? "" : has);
	}
	print_string_member("backend", status->backend);
	print_string_member("error", status->error ? strerror(-status->error) : NULL);
	print_string_member("advice", status->error ? advise(status) : NULL);
	puts("}");
}

int run_status(const struct arguments *arguments)
{
	struct status status = { 0 };

	read_status(&status);
	(arguments->json ? print_json : print_plain)(&status);
	return status.error ? EXIT_FAILURE : EXIT_SUCCESS;
}
