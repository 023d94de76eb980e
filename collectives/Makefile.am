libcore_la_SOURCES += collectives/exchange.c
libcore_la_SOURCES += collectives/network.c
libcore_la_SOURCES += collectives/reduce.c

# Moving boxes between ranks.
