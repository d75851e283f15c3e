CFLAGS = -O2 -Wall -Ilib

heat: main.o libplate.a
	gcc $(CFLAGS) -o $@ main.o -L. -lplate -lm

libplate.a: lib/plate.o lib/picture.o
	ar rcs $@ $^

%.o: %.c lib/plate.h lib/diffuse.h
	gcc $(CFLAGS) -c -o $@ $<

clean:
	rm -f heat libplate.a *.o lib/*.o plate.pgm

.PHONY: clean
