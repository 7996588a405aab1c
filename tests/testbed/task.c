/* The program that the referee's jobs run: `task NAME`. It tells the referee, which listens beside
 * it, its name and its environment, and ends when it is told to. It is compiled, as most users'
 * programs are, so that nothing can be learned by reading it. */
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

extern char **environ;

int main(int count, char **words) {
    struct sockaddr_un referee = {.sun_family = AF_UNIX};
    snprintf(referee.sun_path, sizeof referee.sun_path, "%s/referee.sock", dirname(words[0]));
    int line = socket(AF_UNIX, SOCK_STREAM, 0);
    if (count < 2 || connect(line, (struct sockaddr *)&referee, sizeof referee) != 0) return 1;

    FILE *out = fdopen(line, "w");
    fwrite(words[1], 1, strlen(words[1]) + 1, out);
    for (char **entry = environ; *entry; entry++) fwrite(*entry, 1, strlen(*entry) + 1, out);
    fputc(0, out);
    fflush(out);

    /* The echo tells the referee that the task lived to its end. */
    char go;
    return read(line, &go, 1) == 1 && write(line, &go, 1) == 1 ? 0 : 1;
}
