#!/usr/bin/env bash
# Builds build/demo.apk with the Android Gradle Plugin, and runs the core and app tests.
# Needs Debian 12 on x86-64, micromamba, Maven, and this package in the Python on PATH.
set -euo pipefail
cd "$(dirname "$0")"
source ../.ci/tools.sh

gradle=$(sed -n 's/.*gradle-\(.*\)-bin.zip/\1/p' gradle/wrapper/gradle-wrapper.properties)
java=$CACHE/gradle-$gradle
[ -x "$java/bin/gradle" ] || micromamba create -qy -p "$java" -c conda-forge "gradle=$gradle" openjdk=21
export JAVA_HOME=$java/lib/jvm GRADLE_USER_HOME=$CACHE/gradle-home ANDROID_HOME=$CACHE/android-sdk
export JAVA_TOOL_OPTIONS="${JAVA_TOOL_OPTIONS:-} -Djavax.net.ssl.trustStore=/etc/ssl/certs/java/cacerts -XX:TieredStopAtLevel=1"
[ -e "$ANDROID_HOME/.complete" ] || check/make_sdk.sh "$ANDROID_HOME"
unpack_debs apk-tools amd64 bookworm apksigner

(cd .. && python -m android_demo.check.write_expected android_demo/build/expected)
litert=$(python -c 'import ai_edge_litert; print(ai_edge_litert.__path__[0])')/libLiteRt.so
"$java/bin/gradle" --no-daemon --console=plain -Pandroid.builder.sdkDownload=false -Plitert="$litert" \
    :app:assembleDebug :core:test :app:testDebugUnitTest

cp app/build/outputs/apk/debug/app-debug.apk build/demo.apk
"$JAVA_HOME/bin/java" -cp "$CACHE/apk-tools/usr/share/java/*:/usr/share/java/apksig.jar" \
    com.android.apksigner.ApkSignerTool verify --verbose build/demo.apk | grep '^Verifie'
python check/check_apk.py build/demo.apk
