/* tools/setup.sh, with stand-ins for the package manager. */
#include "run_heddle.h"

/* Like the real one, it installs nothing if any package is unknown. */
static const char apt_get[] =
    "#!/bin/sh\n"
    "case \"$*\" in *unknown*) exit 100 ;; update*) exit 0 ;; esac\n"
    "for word; do case $word in -* | install) ;; *) echo $word >>installed ;; esac; done\n";

START_TEST(an_unknown_package_stops_no_other)
{
    write_scratch_file("apt-get", apt_get);
    write_scratch_file("dpkg-query", "#!/bin/sh\nexit 1\n");
    write_scratch_file("sudo", "#!/bin/sh\nexec \"$@\"\n");
    outcome run = run_shell("chmod +x apt-get dpkg-query sudo && PATH=$PWD:$PATH bash -euc "
                            "'source \"$0\"; install_missing first unknown last' '" SOURCES
                            "/tools/setup.sh' && cat installed");
    assert_exit(run, 0);
    ck_assert_str_eq(run.out, "first\nlast\n");
    assert_mentions(run.err, "Could not install unknown;");
}
END_TEST

DEFINE_SUITE("setup", ONCE(an_unknown_package_stops_no_other))
