# Shorthands for the CMake build. Options go in CMAKE_FLAGS, as in
#   make test BUILD=build-asan CMAKE_FLAGS=-DWGOPS_SANITIZE=ON
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
MAKEFLAGS += --no-print-directory

.PHONY: all run test install package clean

all:
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS)

run: all
	$(BUILD)/wgops bench bench/*.json --preset standard

test: override CMAKE_FLAGS += -DWGOPS_TESTS=ON
test: all
	ctest --test-dir $(BUILD) --output-on-failure --parallel $(JOBS)

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX:~/%=$(HOME)/%)"

package: all
	cd $(BUILD) && cpack

clean:
	rm -rf $(BUILD)
