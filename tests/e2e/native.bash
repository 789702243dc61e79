# What the tests of native code share.

export NATIVE=$ROOT/tests/workloads/native

# The tests have a home of their own, where rustup would find no compiler.
export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}

# shares_reach WHOLE NAMED: of stacks.txt, these percentages are not cut, and have only names.
shares_reach() {
	awk -v least_whole="$1" -v least_named="$2" '
		{ whole += !/^!/; named += !/;\(/ }
		END {
			printf "# %d stacks: %.1f%% whole, %.1f%% named\n", NR, 100 * whole / NR, 100 * named / NR
			exit !(NR >= 50 && 100 * whole >= least_whole * NR && 100 * named >= least_named * NR)
		}' stacks.txt >&3 || {
		grep -E '^!|;\(' stacks.txt | sort | uniq -c | sort -rn | head -n 8 | cut -c -300
		return 1
	}
}
