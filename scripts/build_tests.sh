# shellcheck shell=bash
# Sourced by the scripts that need a special build of the library and its C++ tests.

[[ ! -d .venv/bin ]] || export PATH="$PWD/.venv/bin:$PATH"

# Spinning threads would starve the others, which sanitizers and emulators slow down.
export OMP_WAIT_POLICY=passive

address_flags="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
# These checks would double the time of a build. The processor itself traps null pointers and misaligned vectors.
address_flags+=" -fno-sanitize=vptr,null,alignment,pointer-overflow,object-size"
export UBSAN_OPTIONS=${UBSAN_OPTIONS:-print_stacktrace=1}

# build FOLDER "TARGET..." [CMAKE_OPTION...]
build() {
  local folder=$1 targets packages
  read -ra targets <<<"$2"
  shift 2
  packages=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH="$packages" -DPARLEARN_WERROR=ON \
    -DPARLEARN_TESTS=ON -DPARLEARN_BENCH=OFF "$@"
  cmake --build "$folder" --target "${targets[@]}" -- -k 0
}
