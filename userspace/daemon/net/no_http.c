// SPDX-License-Identifier: MIT
/* Stands in for http.c where libmicrohttpd is missing. */
#include "server.h"

bool http_start(struct server *server)
{
	return report("--metrics-port needs a twheeld that was built with libmicrohttpd");
}

void http_stop(struct server *server)
{
}
