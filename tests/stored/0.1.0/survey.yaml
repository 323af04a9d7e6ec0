settings:
  peakbag: {samples: 100}
targets:
  - {id: giant, numax: [144.7, 4.5], teff: [5072, 100], rv: 30, lightcurve: data/giant-*.txt.gz}
  - {id: dwarf, numax: [1707, 51], teff: [6027, 100], spectrum: data/dwarf.txt.gz, exposure: 58.85}
  - {id: silent, numax: [101, 3], spectrum: data/silent.txt.gz, exposure: 1765.46}
