libcore_la_SOURCES += collectives/control.c
libcore_la_SOURCES += collectives/exchange.c
libcore_la_SOURCES += collectives/group.c
libcore_la_SOURCES += collectives/network.c
libcore_la_SOURCES += collectives/reduce.c
libcore_la_SOURCES += collectives/roll_call.c
