/* policy=once: no address is handed out twice, for as long as the address budget lasts. */
#pragma once

void once_policy_start(void);
