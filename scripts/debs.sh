# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# Unpacks Debian packages without installing them: a kernel image would change the boot menu.
# A private apt state reaches other suites and architectures through the system's mirror.

# debs_open ARCH [SUITE]
debs_open() {
	local state=$cache/apt/$1-${2:-system} mirror
	mkdir -p "$state/lists/partial" "$state/empty"
	apt_options=(-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
		-o Dir::State::status=/dev/null -o "APT::Architecture=$1"
		-o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)")
	if [[ ${2:-} ]]; then
		debs_open amd64
		# shellcheck disable=SC2016
		mirror=$(apt-get "${apt_options[@]}" indextargets --format '$(REPO_URI)' \
			'Label: Debian' | sed -n 1p)
		[[ $mirror ]] || die "apt has no Debian mirror set up"
		# One release's keyring holds the keys of the next.
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" \
			>"$state/sources.list"
		apt_options+=(-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
			-o "Dir::Etc::SourceList=$state/sources.list"
			-o "Dir::Etc::SourceParts=$state/empty")
	fi
	[[ -z ${TWHEEL_REFRESH:-} && $(find "$state" -maxdepth 1 -name updated -mmin -720) ]] && return
	say "reading Debian's package lists for $1${2:+, $2}"
	if flock "$state" apt-get "${apt_options[@]}" update --error-on=any >"$state/log" 2>&1; then
		touch "$state/updated"
	else
		say "some lists could not be read; see $state/log"
	fi
}

# debs_version PACKAGE: prints nothing if there is no such package.
debs_version() {
	apt-cache "${apt_options[@]}" show --no-all-versions "$1" 2>/dev/null |
		sed -n 's/^Version: //p' || true
}

# debs_depends PACKAGE PATTERN
debs_depends() {
	apt-cache "${apt_options[@]}" depends "$1" | sed -n "s/^ *Depends: \($2.*\)/\1/p"
}

debs_download() {
	cd "$1" && shift && apt-get "${apt_options[@]}" download "$@" || return
	for deb in ./*.deb; do
		dpkg-deb -x "$deb" . && rm "$deb" || return
	done
}

# debs_unpack DIRECTORY PACKAGE...
debs_unpack() {
	mkdir -p "$1"
	with_progress "downloading and unpacking ${*:2}" "$1/log" debs_download "$@"
}
