/* The parts of the page, as strings. page.html has a mark "@NAME@" where each of the rest goes. */
#pragma once

extern const char flamegraph_html[], flamegraph_css[], flamegraph_js[];
