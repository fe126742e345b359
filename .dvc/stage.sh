# Written by Limbwise. Runs a stage with the `limbwise` beside the running DVC, whose environment need not be active.
pid=$PPID
for _ in dvc or-a-shell-between; do
    [ -r "/proc/$pid/cmdline" ] || break
    program=$(tr '\0' '\n' < "/proc/$pid/cmdline" | head -n 1)
    case $program in
        */python*) [ -x "${program%/*}/limbwise" ] && exec "${program%/*}/limbwise" stage "$@" ;;
    esac
    pid=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$pid/status")
done
command -v limbwise > /dev/null && exec limbwise stage "$@"
echo "Error: limbwise is not on PATH. Activate the environment that it is installed in." >&2
exit 1
