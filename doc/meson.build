if not is_disabler(heddle_command)
  install_man('heddle.1')
endif

if get_option('tests').disabled()
  subdir_done()
endif
subdir('examples')

# A sanitizer's reports, of PoCL's leaks for one, would be taken for the examples' output.
parts = ['quotes', 'links', 'reference'] + (get_option('b_sanitize') == 'none' ? ['transcripts'] : [])
built_examples = []
foreach name, example : examples
  built_examples += example
endforeach
foreach part : parts
  test('manual-' + part, find_program('check.py'),
       args: [part, heddle_command, meson.current_build_dir() / 'examples'], depends: built_examples,
       env: example_variables, suite: 'manual', timeout: 300)
endforeach
