/* -fcling=nullify: rebuilt code logs each pointer that it stores, and freeing an object invalidates
 * those that lead into it. It works beside any policy whose objects lie in the heap's blocks. */
#pragma once

void nullify_start(void);
