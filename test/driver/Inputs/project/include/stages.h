#pragma once

void fill(int* data, int n);
void reverse(const int* in, int* out, int n);
