page_script = ''
foreach part : ['text', 'data', 'spans', 'painter', 'chart', 'details', 'panels', 'main']
  page_script += fs.read('page' / part + '.js')
endforeach
page_text = fs.read('page/page.html').replace('/* style.css */', fs.read('page/style.css'))
page_text = page_text.replace('/* scripts */', page_script)
page_text = page_text.replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?').replace('\n', '\\n",\n"')
page_halves = page_text.split('<!-- data -->')
page_source = configure_file(input: 'page.c.in', output: 'page.c',
                             configuration: {'BEFORE_DATA': page_halves[0], 'AFTER_DATA': page_halves[1]})

trace_export_sources = [page_source] + files(
  'critical.c', 'csv.c', 'dot.c', 'export.c', 'html.c', 'layout.c', 'paje.c', 'perfetto.c', 'print.c', 'ranks.c',
  'recording.c', 'spool.c', 'summary.c', 'waits.c')
command_sources += [trace_export_sources, files('subcommand.c')]
subcommands += 'trace'
