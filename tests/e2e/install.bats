# make install, make uninstall, make deb, the manual pages and the completion.
load common

setup() {
	common_setup
	! sanitized || skip "packages are made from the plain build"
	need make
	[[ -e $ROOT/Makefile ]] || skip "needs the checkout"
}

kt_make() {
	env -u MAKEFLAGS -u MAKELEVEL make -s -C "$ROOT" BUILD="${KT_BUILD#"$ROOT"/}" "$@"
}

# works_alone FOLDER: runs the programs there with the checkout hidden and nothing else on PATH.
works_alone() {
	need_root
	cp "$WORKLOADS/spin" "$WORKLOADS/sdt/args" .
	# shellcheck disable=SC2016
	unshare --mount bash -o pipefail -ec '
		mount -t tmpfs tmpfs "$2"
		mount -t tmpfs tmpfs "$1"
		PATH=$0
		kt-record -g -o- -- ./spin 200 | kt-report -i- --no-children --format json >report
		kt-record --syscalls -e sdt_test:twelve -- ./args
		kt-script >events
		kt-script --format flamegraph --event sdt_test:twelve -o flame.html' "$1" "$ROOT" "$KT_BUILD"
	json_is "$(<report)" '.events[0].rows | any(.sym == "parse")'
	grep -F 'openat(' events | grep -qF '"./args"'
	grep -q 'sdt_test:twelve.*arg12=12' events
	grep -q '<script' flame.html
}

# The words of --help that are options, found more crudely than the completion finds them.
options_in_help() {
	"$1" --help | grep -E '^ +-' | sed -E 's/^ +//; s/  .*//; s/--\[no-\]([a-z]+)/--\1 --no-\1/' |
		grep -oP '(?<!\S)--?[a-zA-Z][-a-z]*' | sort -u
}

# offers LINE: what Tab offers at the end of that line.
offers() {
	# shellcheck disable=SC2016
	bash -c 'source "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _kt "${1%% *}"
		printf "%s\n" "${COMPREPLY[@]}"' "$ROOT/docs/packaging/completion.bash" "$1" | sort -u
}

@test "the installed programs work without the checkout or a compiler" {
	kt_make install PREFIX="$PWD/prefix"
	works_alone "$PWD/prefix/bin"
}

@test "DESTDIR holds all that is installed, and uninstall removes just that" {
	need lowdown
	mkdir -p "a stage/opt/kt/bin"
	touch "a stage/opt/kt/bin/other"
	kt_make install DESTDIR="$PWD/a stage" PREFIX=/opt/kt
	for name in kt-{record,report,script}; do
		(cd "a stage/opt/kt" && ls "bin/$name" "share/man/man1/$name.1" \
			"share/bash-completion/completions/$name" "share/doc/kt/$name.md")
	done
	kt_make uninstall DESTDIR="$PWD/a stage" PREFIX=/opt/kt
	[[ $(find "a stage" ! -type d) == "a stage/opt/kt/bin/other" ]]
}

@test "install-readers installs programs that do without libbpf" {
	kt_make install-readers PREFIX="$PWD/prefix"
	[[ $(echo prefix/bin/*) == "prefix/bin/kt-report prefix/bin/kt-script" ]]
	run -0 ldd prefix/bin/*
	[[ $output == *libzstd* && $output != *libbpf* ]]
}

@test "the package names its libraries, and its programs work without the checkout" {
	need lowdown dpkg-shlibdeps
	kt_make deb
	package=$(echo "$KT_BUILD"/kt_*.deb)
	[[ "kt-record $(dpkg-deb -f "$package" Version)" == "$(kt-record --version)" ]]
	depends=$(dpkg-deb -f "$package" Depends)
	for library in libc6 libbpf1 libdw1 libelf1 libzstd1 libtraceevent1; do
		[[ $depends == *"$library"* ]]
	done
	[[ $depends != *clang* && $depends != *-dev* ]]
	dpkg-deb -R "$package" root
	(cd root && md5sum --quiet -c DEBIAN/md5sums && ls usr/share/man/man1/kt-record.1.gz)
	works_alone "$PWD/root/usr/bin"
}

@test "each manual page formats cleanly, and has every option of --help" {
	need lowdown man
	kt_make man
	for name in kt-{record,report,script}; do
		MANWIDTH=200 man --warnings -l "$KT_BUILD/man/$name.1" >page 2>warnings
		diff /dev/null warnings
		lexgrog "$KT_BUILD/man/$name.1" | grep -F "\"$name - "
		run -1 grep -E '\|---|\]\(|`' page
		for option in $(options_in_help "$name"); do
			grep -qP "(?<![-\w])$option(?![-\w])" page || echo "$name $option"
		done >missing
		diff /dev/null missing
	done
}

@test "--help has every long option that a program takes, except perf's other spellings" {
	for part in record report script; do
		tables=("$ROOT/$part/options.c")
		[[ $part == record ]] || tables+=("$ROOT/format/cli/reading.h")
		grep -ohP '\{ "\K[-a-z]+(?=", \w+_argument)' "${tables[@]}" | grep -vxE 'comms|dsos' |
			sed 's/^/--/' | sort -u | diff - <(options_in_help "kt-$part" | grep -e '^--')
	done
}

@test "the completion offers the settings and the counters that the manuals list" {
	grep -oP '^\| `\Ktrace\.\w+' "$ROOT/docs/syscalls.md" | sort | diff - <(offers 'kt-script --set ')
	# shellcheck disable=SC2016 # Markdown's quotes
	{
		printf '%s\n' cpu median p99
		sed -n '/^## Counters/,/^## /p' "$ROOT/docs/kt-record.md" | cut -s -d '|' -f 2 | grep -oP '`\K[-a-z]+(?=`)'
	} | sort | diff - <(offers 'kt-report --gate ')
}

@test "the completion offers the options of --help, and the programs know them" {
	for name in kt-{record,report,script}; do
		offers "$name -" >offered
		options_in_help "$name" | diff - offered
		(($(wc -l <offered) > 20))
		run "$name" --no-such-option
		[[ ${lines[0]} == *"unknown or ambiguous option '--no-such-option'" ]]
		while read -r option; do
			# Parsing stops at the first option that is unknown, before anything is done.
			run "$name" "$option" --no-such-option --no-such-option </dev/null
			[[ ${lines[0]} != *"unknown or ambiguous option '$option'"* ]]
		done < <(grep -e '^--' offered)
	done
}

@test "the completion offers values that --help names" {
	for line in 'kt-record --synth ' 'kt-record --call-graph ' 'kt-record --syscalls=%' \
		'kt-report -s ' 'kt-report -g ' 'kt-report --format ' \
		'kt-script --format ' 'kt-script -F ' 'kt-script --weight '; do
		"${line%% *}" --help >help
		offers "$line" >offered
		(($(wc -l <offered) > 1))
		while read -r value; do
			grep -qwFe "$value" help
		done <offered
	done
}

@test "the completion follows lists, files, events and the traced command" {
	touch 'one two.data'
	[[ $(offers 'kt-report -s comm,sy') == comm,sym ]]
	[[ $(offers 'kt-report --sort=comm,sy') == comm,sym ]]
	[[ $(offers 'kt-script --ns -i on') == 'one two.data' ]]
	[[ $(offers 'kt-script --input=on') == 'one two.data' ]]
	[[ $(offers 'kt-record -P on') == 'one two.data' ]]
	[[ $(offers 'kt-record -e cpu-clock,page-f') == cpu-clock,page-faults ]]
	[[ $(offers 'kt-record --syscalls=%net,newfstata') == %net,newfstatat ]]
	[[ $(offers 'kt-record -e %fi') == %file ]]
	[[ $(offers 'kt-script -F +pid,-pe') == +pid,-period ]]
	[[ $(offers 'kt-script --set trace.show_z') == trace.show_zeros ]]
	[[ $(offers 'kt-record -g -o x -- kt-scr') == kt-script ]]
	[[ $(offers 'kt-record -F 99 kt-scr') == kt-script ]]
	[[ -z $(offers 'kt-record true --sy') ]]
	need_root
	[[ $(offers 'kt-record -e sched:sched_swit') == sched_switch ]]
}
