# Completion for kt-record, kt-report and kt-script. Options come from the program's own --help.

# _kt_options PROGRAM: prints each option, and after it the name of its value if it needs one.
_kt_options() {
	"$1" --help 2>/dev/null | awk '/^ +-/ {
		sub(/^ +/, "")
		sub(/  .*/, "")
		count = split($0, items, /, /)
		for (i = count; i >= 1; i--) {
			split(items[i], part, " ")
			# A short option takes what the long one after it takes.
			if (part[1] !~ /^-[^-]$/ || i == count || part[2] != "")
				value = part[2] ~ /^\[/ ? "" : part[2]
			if (sub(/\[no-\]/, "", part[1]))
				print "--no-" substr(part[1], 3)
			sub(/\[.*/, "", part[1])
			print part[1], value
		}
	}'
}

# _kt_values PROGRAM OPTION: prints the words that the option takes, if there is a list of them.
_kt_values() {
	local classes='%file %desc %net %process %signal %memory %ipc %time'
	case ${1##*/}:$2 in
	kt-record:-e | kt-record:--event)
		"$1" --list 2>/dev/null | awk '/^ *[a-zA-Z]/ { print $1 }'
		echo "$classes"
		;;
	kt-record:--syscalls)
		"$1" --list syscall 2>/dev/null | awk '$2 == "[syscall]" { print $1 }'
		echo "$classes"
		;;
	kt-record:--synth) echo all task mmap cgroup no ;;
	kt-record:--switch-output) echo signal ;;
	kt-record:--pairing) echo turns together ;;
	kt-record:--call-graph) echo fp dwarf ;;
	kt-record:-F | kt-record:--freq) echo max ;;
	kt-report:-s | kt-report:--sort) echo comm pid tid dso sym srcline cgroup cpu host run event path ;;
	kt-report:--gate)
		echo wall cpu user system rss {minor,major}-faults {in,}voluntary-switches {disk-,}{read,written}
		echo instructions cycles median p99
		;;
	kt-report:--sum) echo ret duration ;;
	kt-report:-g | kt-report:--call-graph)
		echo graph fractal flat folded none caller callee function address percent period count
		;;
	kt-report:--format) echo text json csv markdown ;;
	kt-script:--format) echo text jsonl folded flamegraph html pprof chrome perf kt ;;
	kt-script:--clock) echo absolute relative wall ;;
	kt-script:--weight) echo period samples ;;
	kt-script:--set)
		echo trace.show_{timestamp,duration,arg_names,zeros}
		echo trace.{args_alignment,decode_fds,hex_dump,raw_buffers,short_stat}
		;;
	kt-script:-F | kt-script:--fields)
		echo host run comm pid tid cpu tod time period event trace cgroup
		echo ip sym symoff dso dsoff srcline
		;;
	kt-record:-p | kt-record:--pid) (cd /proc && echo [0-9]*) ;;
	esac
}

# _kt_reply WORD KEPT COMPGEN-ARGUMENT...: completes what follows KEPT in WORD. Readline replaces
# only what follows the last of its word breaks, such as the colon in sched:sched_switch.
_kt_reply() {
	local word=$1 kept=$2 match
	local settled=${word%"${word##*[=:]}"}
	shift 2
	while IFS= read -r match; do
		match=$kept$match
		COMPREPLY+=("${match#"$settled"}")
	done < <(compgen "$@" -- "${word#"$kept"}")
}

# _kt_complete_value PROGRAM OPTION VALUE-NAME WORD KEPT
_kt_complete_value() {
	local kept=$5
	case $3 in
	FILE | PATH | CMD | DIR)
		compopt -o filenames 2>/dev/null
		_kt_reply "$4" "$kept" -A "$([[ $3 == DIR ]] && echo directory || echo file)"
		;;
	*)
		[[ $4 != *,* ]] || kept=${4%,*},
		# A sign before an item, as in -F +pid.
		[[ ${4#"$kept"} != [-+]* ]] || kept+=${4:${#kept}:1}
		_kt_reply "$4" "$kept" -W "$(_kt_values "$1" "$2")"
		;;
	esac
}

# _kt_complete_command NAME [last]: completes the command that kt-record is to run, or its arguments.
_kt_complete_command() {
	local i
	if declare -F _command_offset >/dev/null; then
		for ((i = 1; i < COMP_CWORD; i++)); do
			[[ ${COMP_WORDS[i]} != "$1" ]] || break
		done
		_command_offset "$i"
	elif [[ $2 == last ]]; then
		_kt_reply "$1" '' -c
	else
		compopt -o default 2>/dev/null
	fi
}

_kt() {
	local program=${1/#\~/$HOME} line=${COMP_LINE:0:COMP_POINT} option value words i
	local -A takes=()
	COMPREPLY=()
	while read -r option value; do
		takes[$option]=$value
	done < <(_kt_options "$program")

	# COMP_WORDS is split at = and :, which are inside words here.
	read -ra words <<<"$line"
	[[ $line != *[[:space:]] ]] || words+=('')
	local last=$((${#words[@]} - 1)) word=${words[-1]}

	for ((i = 1; i <= last; i++)); do
		option=${words[i]}
		if [[ $option != -* || ($option == -- && $i -lt $last) ]]; then
			[[ $program == *kt-record ]] || continue
			[[ $option != -- ]] || ((i++))
			_kt_complete_command "${words[i]}" "$( ((i == last)) && echo last)"
			return
		elif ((i < last)) && [[ -n ${takes[$option]:-} ]] && ((++i == last)); then
			_kt_complete_value "$program" "$option" "${takes[$option]}" "$word" ''
			return
		fi
	done
	option=${word%%=*}
	if [[ $word == --*=* ]]; then
		_kt_complete_value "$program" "$option" "${takes[$option]:-}" "$word" "$option="
	else
		_kt_reply "$word" '' -W "${!takes[*]}"
	fi
}

complete -F _kt kt-record kt-report kt-script
