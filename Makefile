# make            build everything, the Slurm plugins included
# make install    copy it under PREFIX; nothing is switched on
# make test       install what the tests need, then lint and run every test
# make demo       start HTCondor and Slurm on loopback, and show a submission to each

PREFIX ?= /usr/local
CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),target)
BUILT := $(TARGET)/release
ROOT := $(DESTDIR)$(PREFIX)

# Where the tests keep the HTCondor and Slurm versions that they download.
export DAGFIT_TESTBED ?= /var/cache/dagfit-testbed

# The live tests act as several users, and so need root.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env env "PATH=$(PATH)" "HOME=$(HOME)")

# A daemon that has a library mapped dies if the file is overwritten, so each is renamed into place.
place = install -D -m $(1) "$(2)" "$(ROOT)/$(3).new" && mv -f "$(ROOT)/$(3).new" "$(ROOT)/$(3)"

.PHONY: all install setup lint test demo header

all:
	$(CARGO) build --release --locked --workspace --exclude dagfit-tests

install: all
	$(call place,755,$(BUILT)/dagfit,bin/dagfit)
	$(call place,644,$(BUILT)/libdagfit.so,lib/libdagfit.so)
	$(call place,644,include/dagfit.h,include/dagfit.h)
	$(call place,644,$(BUILT)/libdagfit_condor.so,lib/dagfit/libdagfit_condor.so)
	$(call place,644,$(BUILT)/libjob_submit_dagfit.so,lib/dagfit/job_submit_dagfit.so)
	$(call place,644,$(BUILT)/libspank_dagfit.so,lib/dagfit/spank_dagfit.so)
	$(call place,644,slurm-plugin/dagfit.lua,lib/dagfit/dagfit.lua)

setup:
	$(AS_ROOT) tests/setup.sh

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR

test: setup lint
	$(CARGO) build --locked --workspace
	$(CARGO) test --locked --workspace --no-run
	$(AS_ROOT) $(CARGO) test --locked --workspace --no-fail-fast -- --test-threads=8

demo: setup all
	$(AS_ROOT) tests/testbed/demo.sh

header:
	DAGFIT_WRITE_HEADER=1 $(CARGO) test -p dagfit-tests --test c_abi the_header
